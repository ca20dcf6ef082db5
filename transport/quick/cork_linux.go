package quick

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// Cork has the kernel hold back all but full segments until it is undone.
// Several writes then cost their reader one wake-up.
func Cork(socket syscall.Conn) (undo func()) {
	set := func(corked int) {
		// Without a cork the bytes arrive all the same, and a closed socket fails the write.
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_CORK, corked) })
		}
	}
	set(1)
	return func() { set(0) }
}
