package cluster

import "context"

// maxBatch is how many entries Raft takes in one write, and sends in one exchange.
const maxBatch = 256

// batches hands Raft the writes that gathered while it committed the last ones.
// Left alone, a leader syncs its disk for each few that trickle in, though its
// followers take only one exchange at a time.
type batches struct {
	turn    chan struct{} // held by the write that heads the batch under way
	joining chan []byte
}

func newBatches() batches { return batches{turn: make(chan struct{}, 1), joining: make(chan []byte)} }

// commit logs an entry, in another write's batch or at the head of its own, and waits until it is applied here.
func (o *office) commit(ctx context.Context, e entry, encoded []byte) reply {
	applied, stop := o.node.fsm.watch(e)
	defer stop()
	select {
	case o.batches.joining <- encoded:
	case o.batches.turn <- struct{}{}:
		defer func() { <-o.batches.turn }()
		if !o.awaitQuorum(ctx) {
			return reply{State: untouched}
		}
		// Its own entry goes last, so that the turn lasts until the whole batch is applied.
		for _, data := range append(o.batches.gather(), encoded) {
			o.node.raft.Apply(data, o.node.cfg.diskTimeout)
		}
	case <-ctx.Done():
		return reply{State: untouched}
	}
	return awaitOutcome(ctx, applied)
}

// gather takes the entries that wait, leaving room for one more.
func (b batches) gather() (entries [][]byte) {
	for len(entries) < maxBatch-1 {
		select {
		case encoded := <-b.joining:
			entries = append(entries, encoded)
		default:
			return entries
		}
	}
	return entries
}

func awaitOutcome(ctx context.Context, applied <-chan outcome) reply {
	select {
	case out := <-applied:
		return reply{State: done, Outcome: out}
	case <-ctx.Done():
		return reply{State: uncertain}
	}
}
