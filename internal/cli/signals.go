package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// interrupts returns contexts that end at the first and at the second Ctrl-C or
// SIGTERM. The first also ends with ctx. Only commands that stay up need it.
func interrupts(ctx context.Context) (first, second context.Context, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	first, endFirst := context.WithCancel(ctx)
	second, endSecond := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for _, end := range []context.CancelFunc{endFirst, endSecond} {
			select {
			case <-signals:
			case <-second.Done():
			}
			end()
		}
		signal.Stop(signals)
	})
	return first, second, func() {
		endSecond()
		watcher.Wait()
	}
}
