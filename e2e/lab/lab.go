//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// maxLabs bounds the labs that one process ever starts: a lab's number is a byte of its addresses.
const maxLabs = 250

// Options describe a lab. Binary is required.
type Options struct {
	testbed.Options
	// RoundTrip is the delay, there and back, between hubs of different regions.
	RoundTrip time.Duration
	// Disks gives each hub a disk of its own, in memory, for [Lab.HangDisk] and [Lab.FillDisk].
	Disks bool
}

// Lab is a running federation and the means to harm it. Hubs are killed and
// stopped as in any testbed. Faults may overlap, and be made from several goroutines.
type Lab struct {
	*testbed.Federation
	options  Options
	number   int
	dir      string
	regions  []string
	machines map[string]*machine
	// fixtures take down what the hubs stand on.
	fixtures []func() error

	mu     sync.Mutex
	faults []Undo
	// tables and addresses count those handed out.
	tables, addresses int
}

// Undo ends a fault. A second call does nothing.
type Undo func() error

// Start builds the network, starts every hub, and waits until all are ready and linked. See [Isolate].
func Start(ctx context.Context, options Options) (*Lab, error) {
	if !isolated() || options.Binary == "" {
		return nil, errors.New("a lab needs lab.Isolate to have run, and a Binary")
	}
	l := &Lab{options: options, machines: map[string]*machine{}}
	err := l.takeNumber()
	if err != nil {
		return nil, err
	}
	options.Host, options.Prepare = l.host, l.install
	if l.Federation, err = testbed.Start(ctx, options.Options); err != nil {
		return nil, errors.Join(err, unwind(l.fixtures))
	}
	return l, nil
}

// takeNumber finds a number that no lab of this process has had, so that no cached name or address misleads.
func (l *Lab) takeNumber() error {
	for l.number = 1; l.number <= maxLabs; l.number++ {
		l.dir = fmt.Sprintf("%s/lab%d", scratch, l.number)
		if err := os.Mkdir(l.dir, 0o700); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return fmt.Errorf("one process can start at most %d labs", maxLabs)
}

// fault remembers how to end a fault, unless making it failed.
func (l *Lab) fault(err error, end func() error) (Undo, error) {
	if err != nil {
		return nil, err
	}
	undo := Undo(sync.OnceValue(end))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = append(l.faults, undo)
	return undo, nil
}

// Heal undoes every fault. It starts no hub: see [testbed.Federation.Restart].
func (l *Lab) Heal() error {
	l.mu.Lock()
	faults := l.faults
	l.faults = nil
	l.mu.Unlock()
	return unwind(faults)
}

// Close ends every fault, client and hub, and takes the network and disks down.
func (l *Lab) Close() error {
	return errors.Join(l.Heal(), l.Federation.Close(), unwind(l.fixtures))
}

func unwind[F ~func() error](steps []F) (err error) {
	for _, step := range slices.Backward(steps) {
		err = errors.Join(err, step())
	}
	return err
}

// Freeze stops a hub's process, as a long pause of its virtual machine does. Its sockets stay open.
func (l *Lab) Freeze(h *testbed.Hub) (Undo, error) {
	pid := h.PID()
	if pid == 0 {
		return nil, fmt.Errorf("hub %s is not running", h.Node)
	}
	return l.fault(syscall.Kill(pid, syscall.SIGSTOP), func() error {
		if h.PID() != pid {
			return nil
		}
		return syscall.Kill(pid, syscall.SIGCONT)
	})
}
