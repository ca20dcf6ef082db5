// Package fanout does one thing for many items at once, as in asking every hub of a region.
package fanout

import "sync"

// Map runs f for each item on a goroutine of its own, and returns the results in the items' order.
func Map[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { results[i] = f(item) })
	}
	running.Wait()
	return results
}

// Try is [Map] for work that can fail. One item's failure does not stop the others.
func Try[T, R any](items []T, f func(T) (R, error)) ([]R, []error) {
	results, failures := make([]R, len(items)), make([]error, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { results[i], failures[i] = f(item) })
	}
	running.Wait()
	return results, failures
}
