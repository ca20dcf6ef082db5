package gossip

import (
	"context"
	"log"
	"log/slog"
	"strings"
	"sync"
	"time"
)

const (
	logWindow    = time.Minute
	maxLogTopics = 64 // per level and window
)

// quietLog reports conditions that recur every second, or at a stranger's
// will, once per window each.
type quietLog struct {
	ctx    context.Context // silences memberlist's stragglers after shutdown
	logger *slog.Logger

	mu    sync.Mutex
	since time.Time
	seen  map[slog.Level]map[string]bool
}

// once logs msg unless it has been logged for subject in this window.
func (l *quietLog) once(level slog.Level, subject, msg string, args ...any) {
	if l.ctx.Err() == nil && l.logger.Enabled(l.ctx, level) && l.first(level, msg+subject) {
		l.logger.Log(l.ctx, level, msg, args...)
	}
}

func (l *quietLog) warn(subject, msg string, args ...any) {
	l.once(slog.LevelWarn, subject, msg, args...)
}

func (l *quietLog) first(level slog.Level, topic string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > logWindow {
		l.since, l.seen = time.Now(), map[slog.Level]map[string]bool{}
	}
	if l.seen[level] == nil {
		l.seen[level] = map[string]bool{}
	}
	if l.seen[level][topic] || len(l.seen[level]) >= maxLogTopics {
		return false
	}
	l.seen[level][topic] = true
	return true
}

func (l *quietLog) forMemberlist() *log.Logger { return log.New(l, "", 0) }

// Write takes one line from memberlist. Its own debug level narrates every
// connection and is dropped; the rest repeats with only a source port changed.
func (l *quietLog) Write(p []byte) (int, error) {
	line := strings.TrimSpace(string(p))
	if !strings.HasPrefix(line, "[DEBUG]") {
		subject, _, _ := strings.Cut(line, " from=")
		l.once(slog.LevelDebug, subject, "memberlist", "line", line)
	}
	return len(p), nil
}
