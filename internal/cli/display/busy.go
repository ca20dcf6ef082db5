package display

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
)

// tick is how often the sign of life moves. Work that is done sooner shows none.
const tick = 250 * time.Millisecond

// Busy shows on w that work goes on, if w is a terminal, and clears the line
// when it is done. work must not write to the terminal.
func Busy[Result any](w io.Writer, label string, work func() (Result, error)) (Result, error) {
	if file, ok := w.(*os.File); ok && isatty.IsTerminal(file.Fd()) && os.Getenv("TERM") != "dumb" {
		defer spin(w, label)()
	}
	return work()
}

func spin(w io.Writer, label string) (stop func()) {
	const frames, clearLine = `|/-\`, "\r\x1b[K"
	done, started := make(chan struct{}), time.Now()
	var spinning sync.WaitGroup
	spinning.Go(func() {
		for frame := 0; ; frame++ {
			select {
			case <-time.After(tick):
				fmt.Fprintf(w, "%s%c %s (%s)", clearLine, frames[frame%len(frames)], Escape(label), time.Since(started).Truncate(time.Second))
			case <-done:
				if frame > 0 {
					fmt.Fprint(w, clearLine)
				}
				return
			}
		}
	})
	return func() {
		close(done)
		spinning.Wait()
	}
}
