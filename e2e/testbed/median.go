package testbed

import "slices"

// Median is the middle one of some measurements, or the mean of the two in the middle.
func Median[T ~int | ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
