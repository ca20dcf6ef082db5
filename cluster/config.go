// Package cluster replicates opaque commands among the hubs of one region with
// Raft. Several named state machines share one log. A write may enter through
// any member, is applied at most once however often it has to be resent, and
// can be made visible on every healthy member before it is acknowledged.
package cluster

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// StateMachine is deterministic state that every member builds from the same
// commands. Its methods are never called concurrently.
type StateMachine interface {
	// Apply runs one command. A refusal belongs in the result. An error means
	// that the command cannot be understood, and halts the node. Neither the
	// command nor the result may be modified afterwards.
	Apply(index uint64, command []byte) (result []byte, err error)
	// Snapshot captures the state cheaply. The function it returns writes that
	// state later, while Apply goes on.
	Snapshot() func(io.Writer) error
	// Restore replaces the state. An empty reader stands for the initial state.
	Restore(io.Reader) error
}

// Member names a hub and the host:port of its Raft listener.
type Member struct{ ID, Address string }

// Config describes one member of a cluster.
type Config struct {
	// ID is this member's stable name.
	ID string
	// Dir holds the log and the snapshots.
	Dir string
	// Listener is a bound plain TCP listener. The node closes it, even if Start fails.
	Listener net.Listener
	// Advertise is the host:port at which others reach Listener. A name is
	// resolved at each dial. The default is Listener's address.
	Advertise string
	// Members are the founders, all of whom must be up for the cluster to form.
	// Their addresses here take precedence over those in the log.
	Members []Member
	// Join marks a member that is no founder and asks Members to add it.
	Join bool
	// ServerTLS is mutual TLS that admits only this region's hubs.
	ServerTLS *tls.Config
	// ClientTLS returns a configuration that verifies the hub with that id.
	ClientTLS func(id string) *tls.Config
	// Machines are the state machines that share the log, by name.
	Machines map[string]StateMachine
	// ElectionTimeout is how long a leader may stay silent. The default is 500 ms.
	// One whose process has ended is replaced sooner.
	ElectionTimeout time.Duration
	// Logger defaults to discarding everything.
	Logger *slog.Logger

	// Tests use these to bring disk faults and compaction within reach.
	diskTimeout  time.Duration
	trailingLogs uint64
	beforeWrite  func() error
}

const (
	// rpcTimeout bounds a dial, a handshake or one Raft exchange.
	rpcTimeout = 3 * time.Second
	// retryPause separates attempts to reach another member.
	retryPause = 20 * time.Millisecond
)

func (c Config) withDefaults() Config {
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, 500*time.Millisecond)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Advertise == "" {
		c.Advertise = c.Listener.Addr().String()
	}
	c.diskTimeout = cmp.Or(c.diskTimeout, max(5*time.Second, c.patience()))
	c.trailingLogs = cmp.Or(c.trailingLogs, 1024)
	return c
}

func (c Config) validate() error {
	switch {
	case c.ID == "" || c.Dir == "":
		return errors.New("a member needs an id and a data directory")
	case c.ServerTLS == nil || c.ClientTLS == nil:
		return errors.New("a member needs server and client TLS settings")
	case c.ElectionTimeout < 10*time.Millisecond:
		return fmt.Errorf("election timeout %s is too short: use 10ms or more", c.ElectionTimeout)
	case len(c.Members) == 0:
		return errors.New("no members are listed: list the region's founding hubs")
	case !c.Join && len(c.Members)%2 == 0:
		return fmt.Errorf("%d founding members are listed: list 1, 3 or 5", len(c.Members))
	}
	listed := map[string]bool{}
	for _, m := range c.Members {
		if m.ID == "" || listed[m.ID] {
			return fmt.Errorf("member id %q is empty or repeated: give each member its own", m.ID)
		}
		if _, _, err := net.SplitHostPort(m.Address); err != nil {
			return fmt.Errorf("member %s needs a host:port address: %w", m.ID, err)
		}
		listed[m.ID] = true
	}
	if !c.Join && !listed[c.ID] {
		return fmt.Errorf("%s is not among the founding members: list it, or have it join", c.ID)
	}
	for name := range c.Machines {
		if name == "" || len(name) > math.MaxUint8 {
			return fmt.Errorf("state machine name %q must have 1 to 255 bytes", name)
		}
	}
	return nil
}

// patience is how long a write waits for a leader.
func (c Config) patience() time.Duration { return max(2*time.Second, 4*c.ElectionTimeout) }

// silence is how long a follower may leave heartbeats unanswered and still count as healthy.
func (c Config) silence() time.Duration { return max(500*time.Millisecond, c.ElectionTimeout) }

func (c Config) raftConfig(logger hclog.Logger) *raft.Config {
	rc := raft.DefaultConfig()
	rc.LocalID = raft.ServerID(c.ID)
	rc.Logger = logger
	rc.HeartbeatTimeout = c.ElectionTimeout
	rc.ElectionTimeout = c.ElectionTimeout
	rc.LeaderLeaseTimeout = c.ElectionTimeout
	rc.BatchApplyCh = true
	rc.MaxAppendEntries = maxBatch
	rc.ShutdownOnRemove = false
	rc.SnapshotInterval = 10 * time.Second
	rc.SnapshotThreshold = 16384
	rc.TrailingLogs = c.trailingLogs
	rc.NoLegacyTelemetry = true
	return rc
}
