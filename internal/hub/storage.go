package hub

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/gofrs/flock"
)

func (h *Hub) openKeys() (err error) {
	c := h.config
	if h.parts.Keys, err = identity.LoadKeyring(c.KeysDir); err != nil {
		return err
	}
	if self := h.parts.Keys.Self(); self.Name != c.Node || self.Region != c.Region {
		return fmt.Errorf("the keys in %s are those of hub %s, but this is %s@%s; use the folder that `reach init` made for this hub",
			c.KeysDir, self, c.Node, c.Region)
	}
	return nil
}

func (h *Hub) dataPath(name string) string { return filepath.Join(h.config.DataDir, name) }

func (h *Hub) lockData() error {
	if err := os.MkdirAll(h.config.DataDir, 0o700); err != nil {
		return fmt.Errorf("making data_dir: %w", err)
	}
	lock := flock.New(h.dataPath("lock"))
	if locked, err := lock.TryLock(); err != nil {
		return fmt.Errorf("locking data_dir: %w", err)
	} else if !locked {
		return fmt.Errorf("another hub is running on %s; stop it, or give this one its own data_dir", h.config.DataDir)
	}
	h.closing("data lock", lock.Close)
	return nil
}

func (h *Hub) openAudit() (err error) {
	c := h.config
	h.parts.Audit, err = audit.Open(audit.Config{
		Dir: h.dataPath("audit"), Hub: c.Node, Region: c.Region, MaxAge: c.Audit.MaxAge, MaxBytes: c.Audit.MaxBytes, Logger: h.parts.Logger,
		OnHang: func(cause error) {
			if <-h.wired; h.parts.Cluster != nil {
				h.parts.Cluster.GiveUp(cause)
			}
		},
	})
	if err != nil {
		return fmt.Errorf("opening the audit log: %w", err)
	}
	h.closing("audit", h.parts.Audit.Close)
	return nil
}

// member describes this hub to its region's log, but for a listener.
func (h *Hub) member() cluster.Config {
	c, keys := h.config, h.parts.Keys
	var members []cluster.Member
	for _, member := range c.Members {
		members = append(members, cluster.Member{ID: member.Node, Address: member.Raft})
	}
	return cluster.Config{
		ID: c.Node, Dir: h.dataPath("raft"), Advertise: c.Raft.Advertise, Members: members, Join: c.Join,
		ServerTLS:       keys.HubServerTLS(c.Region),
		ClientTLS:       func(node string) *tls.Config { return keys.HubClientTLS(c.Region, node) },
		Machines:        h.machines,
		ElectionTimeout: c.ElectionTimeout, Logger: h.parts.Logger,
	}
}

func (h *Hub) startCluster() (err error) {
	member := h.member()
	if member.Listener, err = listen("raft", h.config.Raft); err != nil {
		return err
	}
	if h.parts.Cluster, err = cluster.Start(member); err != nil {
		return err
	}
	h.closing("raft", h.parts.Cluster.Close)
	return nil
}

// machineLog writes to one state machine. It can be handed out before the
// cluster starts, and its errors are fit for clients.
type machineLog struct {
	hub     *Hub
	machine string
}

// addMachine has the region replicate machine, and returns the way to write to it.
func (h *Hub) addMachine(name string, machine cluster.StateMachine) machineLog {
	h.machines[name] = machine
	return machineLog{h, name}
}

// Propose returns once every healthy hub has applied command.
func (l machineLog) Propose(ctx context.Context, command []byte) ([]byte, error) {
	return explained(l.hub.parts.Cluster.Propose(ctx, l.machine, command))
}

// Commit returns once command is durable and the leader has applied it.
func (l machineLog) Commit(ctx context.Context, command []byte) ([]byte, error) {
	return explained(l.hub.parts.Cluster.Commit(ctx, l.machine, command))
}

func explained(result []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, catalog.WriteError(err)
	}
	return result, nil
}
