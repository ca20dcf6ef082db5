// Package quick makes small reads and writes on a TCP connection without
// announcing them to Go's scheduler, and brings writes together.
//
// Go's sockets never block, but a write that wakes its reader often costs the
// writing thread its CPU for a moment. The scheduler takes that for a blocked
// call, hands the goroutines to another thread, and then looks every 20 µs for more.
package quick

import (
	"context"
	"net"
	"runtime"
)

// Dial is [net.Dialer.DialContext] for a TCP network.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return New(conn.(*net.TCPConn)), nil
}

// Gather lets the goroutines that are ready run before one of several busy ones writes. Their own
// code then runs together, and so do their writes, which would each drive that code from the CPU's caches.
func Gather(busy int) {
	if busy > 1 {
		runtime.Gosched()
	}
}
