package cluster

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// quietLog repeats a warning at most once a minute, because a member that is
// down fails many attempts every second.
type quietLog struct {
	ctx    context.Context // once it ends, errors are only echoes of the shutdown
	logger *slog.Logger

	mu     sync.Mutex
	warned map[string]time.Time // keyed by constant messages, so bounded
}

func (q *quietLog) warn(msg string, args ...any) {
	q.mu.Lock()
	due := time.Since(q.warned[msg]) > time.Minute
	if due {
		q.warned[msg] = time.Now()
	}
	q.mu.Unlock()
	if due && q.ctx.Err() == nil {
		q.logger.Warn(msg, args...)
	}
}

// forRaft returns a logger for the Raft library that feeds q.
func (q *quietLog) forRaft() hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(q)
	return logger
}

// Accept implements hclog.SinkAdapter. The library warns of routine events and
// retries after its errors, so each level is lowered.
func (q *quietLog) Accept(_ string, level hclog.Level, msg string, args ...any) {
	if level < hclog.Error && !q.logger.Enabled(q.ctx, slog.LevelDebug) {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	if level < hclog.Error {
		q.logger.Debug("raft: "+msg, texts...)
		return
	}
	q.warn("raft: "+msg, texts...)
}
