//go:build !race

package quick

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// smallBytes is the most that an unannounced system call moves, since the garbage collector waits for it.
const smallBytes = 32 << 10

// Conn is a TCP connection with quicker reads and writes.
type Conn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out direction
}

// New wraps a connection.
func New(tcp *net.TCPConn) *Conn {
	raw, _ := tcp.SyscallConn() // It fails only for a nil connection.
	c := &Conn{TCPConn: tcp, raw: raw}
	c.in.init("read", syscall.SYS_READ, raw.Read)
	c.out.init("write", syscall.SYS_WRITE, raw.Write)
	return c
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if len(p) > smallBytes {
		return c.TCPConn.Read(p)
	}
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	n, err := c.in.move(p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *Conn) Write(p []byte) (n int, err error) {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if 0 < len(p) && len(p) <= smallBytes {
		if n, err = c.out.move(p); err != nil || n == len(p) {
			return n, err
		}
	}
	rest, err := c.TCPConn.Write(p[n:])
	return n + rest, err
}

// Cork has the kernel hold back all but full segments, or ends that. The writes between cost their reader one wake-up.
func (c *Conn) Cork(corked bool) {
	// Without a cork the bytes arrive all the same, and a closed socket fails the write.
	_ = c.raw.Control(func(fd uintptr) {
		var value int32
		if corked {
			value = 1
		}
		_, _, _ = unix.RawSyscall6(unix.SYS_SETSOCKOPT, fd, unix.IPPROTO_TCP, unix.TCP_CORK, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
	})
}

// direction makes one kind of system call.
type direction struct {
	name string
	// whenReady repeats attempt, each time the socket is ready, until that reports true.
	whenReady func(attempt func(fd uintptr) bool) error
	attempt   func(fd uintptr) bool

	// mu guards attempt's argument and results, which are here so that no call allocates.
	mu      sync.Mutex
	bytes   []byte
	moved   uintptr
	failure syscall.Errno
}

func (d *direction) init(name string, call uintptr, whenReady func(func(uintptr) bool) error) {
	d.name, d.whenReady = name, whenReady
	d.attempt = func(fd uintptr) bool {
		for {
			d.moved, _, d.failure = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&d.bytes[0])), uintptr(len(d.bytes)))
			if d.failure != syscall.EINTR {
				return d.failure != syscall.EAGAIN
			}
		}
	}
}

// move needs mu.
func (d *direction) move(p []byte) (int, error) {
	d.bytes = p
	err := d.whenReady(d.attempt)
	d.bytes = nil
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		failure.Op = d.name // net/http knows a failed read by this.
	}
	switch {
	case err != nil:
		return 0, err
	case d.failure != 0:
		return 0, &net.OpError{Op: d.name, Net: "tcp", Err: os.NewSyscallError(d.name, d.failure)}
	default:
		return int(d.moved), nil
	}
}
