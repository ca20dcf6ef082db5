//go:build !linux || race

package quick

import "net"

// Conn is an ordinary connection here. The race detector learns the order of events from ordinary reads and writes.
type Conn struct{ *net.TCPConn }

// New wraps a connection.
func New(tcp *net.TCPConn) *Conn { return &Conn{tcp} }

// Cork does nothing here.
func (*Conn) Cork(bool) {}
