// Package faults holds one test for each named fault that needs a network, a disk
// or a clock of its own: partitions, new addresses, hung and full disks, and skew.
// They run on package lab, and need what it needs:
//
//	go test -tags outside ./e2e/faults
package faults
