package cluster

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"net"
	"runtime"
	"time"
)

// maxInFlight bounds the requests being served on one control connection.
const maxInFlight = 4096

// operation is what one member asks of another. The numbers are sent.
type operation uint8

const (
	opProbe    operation = 1 // has this member ever seen an election, and what does it understand?
	opConfirm  operation = 2 // answer once At is applied
	opSponsor  operation = 3 // pass an opAdmit on to the leader
	opWrite    operation = 4 // this and the rest are for the leader
	opAdmit    operation = 5
	opAnnounce operation = 6
	opRemove   operation = 7
	opStanding operation = 8
)

// request and reply travel as gob, which lets a later release add fields.
type request struct {
	Seq     uint64
	Op      operation
	Entry   []byte
	Visible bool
	Member  Member
	Term    uint64
	At      position
}

type reply struct {
	Seq      uint64
	State    replyState
	Reason   string // why it was refused
	Outcome  outcome
	Used     bool
	Features []Feature
	Stranger bool // the one who asked is no member
}

type replyState uint8

const (
	uncertain replyState = iota // it may or may not have taken effect
	untouched                   // it has not, and may be sent again
	refused                     // it has not, and never will
	done
)

func refuse(format string, args ...any) reply {
	return reply{State: refused, Reason: fmt.Sprintf(format, args...)}
}

// serveControl answers one member's requests, each as soon as it is ready.
func (n *Node) serveControl(conn net.Conn) {
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	replies := make(chan reply, 64)
	n.tasks.spawn(func() {
		defer cancel()
		sendAll(ctx, conn, replies)
	})
	slots := make(chan struct{}, maxInFlight)
	for decoder := gob.NewDecoder(conn); ; {
		var req request
		if decoder.Decode(&req) != nil {
			return
		}
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		n.tasks.spawn(func() {
			defer func() { <-slots }()
			rep := n.handle(ctx, req)
			rep.Seq = req.Seq
			select {
			case replies <- rep:
			case <-ctx.Done():
			}
		})
	}
}

func (n *Node) handle(ctx context.Context, req request) reply {
	switch req.Op {
	case opProbe:
		if req.Member.ID != "" {
			n.links.caller.Store(&req.Member)
		}
		// Founding leaves term 1 and one entry. Pre-vote keeps it so until a majority is up.
		return reply{State: done, Used: n.raft.CurrentTerm() > 1 || n.raft.LastIndex() > 1, Features: knownFeatures()}
	case opConfirm:
		return n.confirm(ctx, req)
	case opSponsor:
		req.Op = opAdmit
		return n.askOnce(ctx, n.reign.Load(), req)
	}
	if r := n.reign.Load(); r.office != nil {
		return n.askOnce(ctx, r, req)
	}
	return reply{State: untouched}
}

// sendAll writes messages until ctx ends or the connection fails, then closes it.
// Messages that are queued together share one write.
func sendAll[T any](ctx context.Context, conn net.Conn, queue <-chan T) {
	defer conn.Close()
	buffer := bufio.NewWriterSize(conn, 32<<10)
	encoder := gob.NewEncoder(buffer)
	for {
		select {
		case message := <-queue:
			if buffer.Buffered() == 0 {
				runtime.Gosched() // Those who were woken with its sender have messages too.
			}
			_ = conn.SetWriteDeadline(time.Now().Add(rpcTimeout))
			if encoder.Encode(message) != nil || len(queue) == 0 && buffer.Flush() != nil {
				return
			}
		case <-ctx.Done():
			return
		}
	}
}
