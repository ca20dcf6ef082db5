// Package sleep waits for a time, but no longer than a context lives.
package sleep

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx is still alive.
func For(ctx context.Context, d time.Duration) bool {
	Unless(ctx, d, nil)
	return ctx.Err() == nil
}

// Unless waits for d unless ctx ends or wake yields first, and reports whether all of d passed.
func Unless(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
		return true
	case <-wake:
	case <-ctx.Done():
	}
	return false
}
