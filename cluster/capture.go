package cluster

import (
	"context"
	"fmt"
	"io"
)

// Capture returns what each state machine's snapshot holds at one index of the
// log, which is past every write that was acknowledged before the call.
func (n *Node) Capture(ctx context.Context) (index uint64, machines map[string][]byte, err error) {
	barrier, _, err := n.askLeader(ctx, request{Op: opWrite, Entry: newEntry("", 1).encode()})
	if err != nil {
		return 0, nil, unapplied(ctx)
	}
	reaching, cancel := within(ctx, n.ctx, attemptTimeout)
	defer cancel()
	if n.fsm.reach(reaching, barrier.At.Index) != nil {
		return 0, nil, fmt.Errorf("hub %s is behind its leader: use another", n.cfg.ID)
	}
	taken := n.raft.Snapshot()
	if err := taken.Error(); err != nil {
		return 0, nil, fmt.Errorf("take a snapshot: %w", err)
	}
	meta, source, err := taken.Open()
	if err != nil {
		return 0, nil, fmt.Errorf("open the snapshot: %w", err)
	}
	defer source.Close()
	data := make([]byte, meta.Size)
	if _, err := io.ReadFull(source, data); err != nil {
		return 0, nil, fmt.Errorf("read the snapshot: %w", err)
	}
	machines, err = decodeSnapshot(data)
	delete(machines, ledgerSection)
	return meta.Index, machines, err
}
