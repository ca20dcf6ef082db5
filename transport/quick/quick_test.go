package quick_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/quick"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pair(t *testing.T) (near, far *quick.Conn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	dialled, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	check(t, err)
	accepted, err := listener.AcceptTCP()
	check(t, err)
	t.Cleanup(func() { _, _ = dialled.Close(), accepted.Close() })
	return quick.New(dialled), quick.New(accepted)
}

func TestBytesArriveWholeThroughAFullBuffer(t *testing.T) {
	sent := make([]byte, 1<<20)
	_, _ = rand.Read(sent)
	for _, size := range []int{100, 30 << 10, 100 << 10} {
		near, far := pair(t)
		check(t, near.SetWriteBuffer(8<<10))
		go func() {
			defer near.Close()
			for part := range slices.Chunk(sent, size) {
				if n, err := near.Write(part); n != len(part) || err != nil {
					t.Errorf("wrote %d of %d bytes: %v", n, len(part), err)
				}
			}
		}()
		if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("in writes of %d bytes, %d came: %v", size, len(got), err)
		}
	}
}

func TestAReadFailsAsUsual(t *testing.T) {
	for name, c := range map[string]struct {
		cause func(near, far *quick.Conn) error
		want  error
	}{
		"deadline": {func(near, _ *quick.Conn) error { return near.SetReadDeadline(time.Now()) }, os.ErrDeadlineExceeded},
		"closed":   {func(near, _ *quick.Conn) error { return near.Close() }, net.ErrClosed},
		"reset":    {func(_, far *quick.Conn) error { return errors.Join(far.SetLinger(0), far.Close()) }, nil},
	} {
		near, far := pair(t)
		failed := make(chan error)
		go func() {
			_, err := near.Read(make([]byte, 1))
			failed <- err
		}()
		check(t, c.cause(near, far))
		err := <-failed
		if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "read" || c.want != nil && !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
