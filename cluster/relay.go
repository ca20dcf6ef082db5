package cluster

import (
	"time"

	"github.com/hashicorp/raft"
)

// slowWrite is how long a follower may spend on one write and still count as alive.
const slowWrite = time.Second

func isHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0
}

// relay hands Raft the requests from the network.
//
// Raft answers nothing while it writes, and followers write at the same moment,
// so one slow sync would depose a healthy leader. The relay therefore answers that
// leader's heartbeats meanwhile. Such an answer commits nothing and changes no state.
func (t *transport) relay() {
	var writingFor uint64 // the term of the entries that Raft took last, if it has taken nothing since
	var began time.Time
	for {
		var rpc raft.RPC
		select {
		case rpc = <-t.NetworkTransport.Consumer():
		case <-t.ctx.Done():
			return
		}
		req, appends := rpc.Command.(*raft.AppendEntriesRequest)
		var busy <-chan time.Time
		if appends && isHeartbeat(req) && req.Term == writingFor && time.Since(began) < slowWrite {
			busy = time.After(retryPause)
		}
		select {
		case t.inbox <- rpc:
			if writingFor = 0; appends && len(req.Entries) > 0 {
				writingFor, began = req.Term, time.Now()
			}
		case <-busy:
			rpc.Respond(&raft.AppendEntriesResponse{Term: req.Term, Success: true}, nil)
		case <-t.ctx.Done():
		}
	}
}
