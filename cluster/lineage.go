package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/agent-reach/reach/internal/sleep"
)

// ErrSuperseded is the failure of a member whose data is from before a recovery.
var ErrSuperseded = errors.New("its data is from before `reach cluster recover` ran on another hub; " +
	"empty its data folder, and start it again to have it join the recovered region")

const (
	lineageKey = "reach.lineage"
	// A member without a leader compares often, since it may be the one left behind.
	comparePause     = 100 * time.Millisecond
	calmComparePause = 3 * time.Second
	compareTimeout   = time.Second
)

// lineage tells a cluster from what it was before [Recover]. It is zero at
// first, and each recovery raises it. Logs of two lineages disagree at the same
// index and term, which Raft cannot see, so their members never talk.
type lineage struct {
	number atomic.Uint64
	// node is nil in a recovery, which only dials.
	node     *Node
	adopting sync.Mutex
}

func storedLineage(s *store) (uint64, error) {
	number, err := s.GetUint64([]byte(lineageKey))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return 0, nil
	}
	return number, err
}

func (n *Node) loadLineage() error {
	number, err := storedLineage(n.store)
	n.network.lineage.number.Store(number)
	n.network.lineage.node = n
	return err
}

// greeting is what a connection starts with. Lineage zero goes without saying,
// as the first release has it.
func (l *lineage) greeting(protocol byte) []byte {
	if number := l.number.Load(); number != 0 {
		return binary.BigEndian.AppendUint64([]byte{protocol | withLineage}, number)
	}
	return []byte{protocol}
}

func readGreeting(r io.Reader) (protocol byte, number uint64, err error) {
	if err = binary.Read(r, binary.BigEndian, &protocol); err == nil && protocol&withLineage != 0 {
		err = binary.Read(r, binary.BigEndian, &number)
	}
	return protocol &^ withLineage, number, err
}

// meet takes note of another member's lineage, and reports whether it is this
// one's. A later one is adopted by a member without data, and ends any other.
func (l *lineage) meet(theirs uint64) bool {
	l.adopting.Lock()
	defer l.adopting.Unlock()
	switch n := l.node; {
	case theirs <= l.number.Load():
	case n.network.admitted.Load():
		n.fail(ErrSuperseded)
	default:
		_ = n.store.SetUint64([]byte(lineageKey), theirs) // A failure ends the node.
		l.number.Store(theirs)
	}
	return theirs == l.number.Load()
}

// descent is the answer on the lineage protocol.
type descent struct {
	Lineage uint64
	// Led says that the member has a leader.
	Led bool
}

func (l *lineage) answer(conn net.Conn) {
	_ = conn.SetDeadline(time.Now().Add(rpcTimeout))
	_ = binary.Write(conn, binary.BigEndian, descent{l.number.Load(), l.node.reign.Load().leader != ""})
}

// descentOf fails for a member of the first release too, which hangs up.
func (w *network) descentOf(ctx context.Context, id string) (d descent, err error) {
	ctx, cancel := context.WithTimeout(ctx, compareTimeout)
	defer cancel()
	conn, err := w.dial(ctx, id, protocolLineage)
	if err != nil {
		return d, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := binary.Read(conn, binary.BigEndian, &d); err != nil {
		return d, fmt.Errorf("read the lineage of %s: %w", id, err)
	}
	return d, nil
}

// checkLineage compares this member's lineage with the others' before next
// runs, so that old members which start together never serve, and from then on.
func (n *Node) checkLineage(next func()) {
	n.compareLineages()
	n.tasks.spawn(next)
	for compared := time.Now(); sleep.For(n.ctx, comparePause); {
		if n.reign.Load().leader == "" || time.Since(compared) > calmComparePause {
			n.compareLineages()
			compared = time.Now()
		}
	}
}

func (n *Node) compareLineages() {
	var asking sync.WaitGroup
	for _, id := range n.others() {
		asking.Go(func() {
			if d, err := n.network.descentOf(n.ctx, id); err == nil {
				n.network.lineage.meet(d.Lineage)
			}
		})
	}
	asking.Wait()
}
