package cluster

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
)

// maxAppendBytes keeps one exchange short: a follower does nothing else while it writes.
const maxAppendBytes = 1 << 20

// transport is Raft's network transport with its sharp edges covered. It embeds
// the concrete type because pre-vote is found by a type assertion.
type transport struct {
	*raft.NetworkTransport
	ctx context.Context
	// replicating reports whether this member still leads that one in that term.
	replicating func(id string, term uint64) bool
	inbox       chan raft.RPC

	mu       sync.Mutex
	answered map[string]time.Time
	answers  signal
}

func newTransport(w *network, logger hclog.Logger, replicating func(string, uint64) bool) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:                  w,
			ServerAddressProvider:   w,
			Logger:                  logger,
			Timeout:                 rpcTimeout,
			MaxPool:                 3,
			MaxRPCsInFlight:         1, // pipelining can wedge a follower (hashicorp/raft#612)
			MsgpackUseNewTimeFormat: true,
		}),
		ctx:         w.ctx,
		replicating: replicating,
		inbox:       make(chan raft.RPC),
		answered:    map[string]time.Time{},
	}
}

// SetHeartbeatHandler keeps heartbeats on Raft's main loop. Handled beside it,
// they can make replicas diverge (hashicorp/raft#695).
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// Consumer yields the requests from the network and those of inject.
func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

// offerCommit hands Raft the empty AppendEntries with which the leader would
// announce a commit after CommitTimeout. Raft checks it like any other, so it
// is refused unless the log holds that very entry.
func (t *transport) offerCommit(ctx context.Context, leader string, term uint64, at position) bool {
	resp, ok := t.inject(ctx, &raft.AppendEntriesRequest{
		RPCHeader:         raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(leader), Addr: []byte(leader)},
		Term:              term,
		PrevLogEntry:      at.Index,
		PrevLogTerm:       at.Term,
		LeaderCommitIndex: at.Index,
	}).(*raft.AppendEntriesResponse)
	return ok && resp.Success
}

// standForElection hands Raft the request with which a leader names its successor.
func (t *transport) standForElection(ctx context.Context) {
	t.inject(ctx, &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}})
}

// inject gives Raft a request as if from the network, and returns its response, or nil.
func (t *transport) inject(ctx context.Context, request any) any {
	answer := make(chan raft.RPCResponse, 1)
	select {
	case t.inbox <- raft.RPC{RespChan: answer, Command: request}:
	case <-ctx.Done():
		return nil
	}
	select {
	case got := <-answer:
		return got.Response
	case <-ctx.Done():
		return nil
	}
}

func (t *transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	trim(req)
	if err := t.NetworkTransport.AppendEntries(id, target, req, resp); err != nil {
		if !isHeartbeat(req) {
			t.awaitReturn(string(id), req.Term)
		}
		return err
	}
	t.mu.Lock()
	t.answered[string(id)] = time.Now()
	t.mu.Unlock()
	t.answers.notify()
	return nil
}

func (t *transport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	err := t.NetworkTransport.InstallSnapshot(id, target, req, resp, data)
	if err != nil {
		t.awaitReturn(string(id), req.Term)
	}
	return err
}

// trim cuts a request down to maxAppendBytes. Raft reads its progress from the
// request afterwards, and sends the rest next.
func trim(req *raft.AppendEntriesRequest) {
	size := 0
	for i, log := range req.Entries {
		if size += len(log.Data); size > maxAppendBytes && i > 0 {
			req.Entries = req.Entries[:i]
			req.LeaderCommitIndex = min(req.LeaderCommitIndex, log.Index-1)
			return
		}
	}
}

// awaitReturn holds a replication failure back until the member answers a
// heartbeat. Raft would otherwise count failures and back off for up to 10 s.
func (t *transport) awaitReturn(id string, term uint64) {
	failed := time.Now()
	for sleep.For(t.ctx, retryPause) {
		if t.answeredSince(id, failed) || !t.replicating(id, term) {
			return
		}
	}
}

func (t *transport) answeredSince(id string, since time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.answered[id].After(since)
}
