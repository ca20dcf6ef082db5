package peer

import (
	"errors"
	"net"
	"syscall"
)

// knocker tells a dead process from a slow one or a broken network: only the
// host of a dead one says that the port is closed. QUIC's own socket is shared
// by all peers, and so never hears that.
type knocker struct {
	address net.Addr
	conn    net.Conn
}

// refused knocks, and reports whether the previous knock found the port closed.
func (k *knocker) refused() bool {
	if k.conn == nil {
		var err error
		if k.conn, err = net.Dial("udp", k.address.String()); err != nil {
			return false
		}
	}
	_, err := k.conn.Write([]byte{0}) // Not QUIC, so a living hub drops it.
	return errors.Is(err, syscall.ECONNREFUSED)
}

// rest forgets earlier knocks.
func (k *knocker) rest() {
	if k.conn != nil {
		_ = k.conn.Close() // Nothing is pending on it.
		k.conn = nil
	}
}
