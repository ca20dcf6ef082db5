package hub

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/audit"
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
