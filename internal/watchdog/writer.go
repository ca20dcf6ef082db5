package watchdog

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"
)

// linePatience is how long a line of a log may hold up whoever wrote it.
const linePatience = 500 * time.Millisecond

// LogWriter returns a writer that drops lines while a write to w hangs, and
// says how many once w takes lines again. A log on a hung disk, or in a pipe
// that nobody reads, would otherwise stop every goroutine that logs.
func LogWriter(w io.Writer) io.Writer { return &logWriter{w: w} }

type logWriter struct {
	w io.Writer

	mu      sync.Mutex
	stuck   chan error // the outcome of a write that was given up on
	dropped int
}

func (l *logWriter) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stuck != nil && len(l.stuck) == 0 {
		l.dropped++
		return len(line), nil
	}
	text := bytes.Clone(line) // The write may outlast this call.
	if l.dropped > 0 {
		text = fmt.Appendf(nil, "%d log lines were dropped while the log could not be written\n%s", l.dropped, line)
	}
	l.stuck, l.dropped = nil, 0

	written, late := make(chan error, 1), make(chan struct{})
	defer Watch(linePatience, func() { close(late) })()
	go func() {
		_, err := l.w.Write(text)
		written <- err
	}()
	select {
	case err := <-written:
		return len(line), err
	case <-late:
		l.stuck = written
		return len(line), nil
	}
}
