//go:build unix

package egress

import (
	"errors"
	"net"
	"syscall"
)

// peeker returns a function that looks at a socket without waiting or taking anything from it.
func peeker(socket net.Conn) func() socketState {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return cannotPeek
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return cannotPeek
	}
	var state socketState
	var first [1]byte
	peek := func(fd uintptr) {
		// Go's sockets do not block.
		switch n, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK); {
		case errors.Is(err, syscall.EAGAIN):
			state = quiet
		case err == nil && n > 0:
			state = readable
		}
	}
	return func() socketState {
		state = ended
		_ = raw.Control(peek) // Fails only on a closed socket.
		return state
	}
}
