//go:build !linux

package quick

import "syscall"

// Cork does nothing here.
func Cork(syscall.Conn) (undo func()) { return func() {} }
