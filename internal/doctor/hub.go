package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/transport/wire"
)

// ExamineHub checks that a hub could start from the hub.yaml at path. It leaves nothing behind.
func ExamineHub(ctx context.Context, path string, timeout time.Duration) Report {
	var report Report
	c, err := hubconfig.Load(path)
	if err != nil {
		report.add(Fail, "config", path, err.Error(), "")
		return report
	}
	report.ok("config", c.Node, "%s is valid", path)
	report.keys(c)
	if running := report.dataDir(c); !running {
		report.ports(c)
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(timeout, DefaultTimeout))
	defer cancel()
	report = append(report, fanout.Map(c.Members, func(m hubconfig.Member) Check { return checkMember(ctx, c.Node, m) })...)
	return append(report, fanout.Map(c.Seeds, func(seed string) Check { return checkSeed(ctx, seed) })...)
}

func (r *Report) keys(c *hubconfig.Config) {
	keys, err := identity.LoadKeyring(c.KeysDir)
	if err != nil {
		r.add(Fail, "keys", c.Node, err.Error(), "")
		return
	}
	if self := keys.Self(); self.Name != c.Node || self.Region != c.Region {
		r.add(Fail, "keys", c.Node, fmt.Sprintf("%s holds the keys of %s", c.KeysDir, self), "use the folder that `reach init` made for this hub")
		return
	}
	r.ok("keys", c.Node, "the files in %s fit together", c.KeysDir)
	r.keptPrivate(c.Node, filepath.Join(c.KeysDir, pki.KeyFile))
	var public *identity.PublicCertificate
	if files := c.PublicCertificate; files.CertFile != "" {
		if public, err = keys.ServePublic(files.CertFile, files.KeyFile); err != nil {
			r.add(Fail, "public certificate", c.Node, err.Error(), "")
		}
	}
	if file := c.Search.Embeddings.APIKeyFile; file != "" {
		if _, err := os.ReadFile(file); err != nil {
			r.add(Fail, "embeddings key", c.Node, err.Error(), "correct search.embeddings.api_key_file")
		}
	}
	r.certificates([]wire.HubCheckup{{HubStatus: wire.HubStatus{Node: c.Node}, Expiries: Expiries(keys, public)}}, time.Now())
}

// dataDir reports whether a hub is running on the folder.
func (r *Report) dataDir(c *hubconfig.Config) (running bool) {
	lock := flock.New(filepath.Join(c.DataDir, "lock"), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryLock()
	if err = errors.Join(err, lock.Close()); err == nil && !free {
		r.add(Warn, "data", c.Node, "a hub is running on "+c.DataDir+", so its ports were not tried", "check it with `reach doctor --hub "+c.API.Advertise+"`")
		return true
	}
	// The hub makes the folder, so the nearest one that exists must be writable.
	dir := c.DataDir
	for _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir; _, err = os.Stat(dir) {
		dir = filepath.Dir(dir)
	}
	trial, err := os.CreateTemp(dir, ".doctor-")
	if err == nil {
		err = errors.Join(trial.Close(), os.Remove(trial.Name()))
	}
	if err != nil {
		r.add(Fail, "data", c.Node, err.Error(), "make "+c.DataDir+" a folder that this user can write to, or change data_dir")
	} else {
		r.ok("data", c.Node, "%s can be written", c.DataDir)
	}
	return false
}

func (r *Report) ports(c *hubconfig.Config) {
	for _, port := range []struct{ name, network, address string }{
		{"api", "tcp", c.API.Listen},
		{"raft", "tcp", c.Raft.Listen},
		{"gossip", "tcp", c.Gossip.Listen},
		{"gossip", "udp", c.Gossip.Listen},
		{"quic", "udp", c.QUIC.Listen},
		{"metrics", "tcp", c.Metrics.Listen},
	} {
		name, subject := port.name+" port", port.address+"/"+port.network
		socket, err := bind(port.network, port.address)
		if err != nil {
			r.add(Fail, name, subject, bare(err), "free that port, or change "+port.name+".listen")
			continue
		}
		defer socket.Close() // Held to the end, so that two settings cannot share one.
		r.ok(name, subject, "free")
	}
}

func bind(network, address string) (io.Closer, error) {
	if network == "udp" {
		return net.ListenPacket(network, address)
	}
	return net.Listen(network, address)
}

// checkMember only warns, since hubs start one after another.
func checkMember(ctx context.Context, self string, m hubconfig.Member) Check {
	if m.Node == self {
		return Check{Grade: OK, Name: "member", Subject: m.Node, Detail: "this hub"}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", m.Raft)
	if err != nil {
		return Check{Warn, "member", m.Node, m.Raft + ": " + bare(err), "start it too: a new region forms only once every founder is up"}
	}
	defer conn.Close()
	return Check{Grade: OK, Name: "member", Subject: m.Node, Detail: m.Raft + " answers"}
}

func checkSeed(ctx context.Context, seed string) Check {
	host, _, _ := net.SplitHostPort(seed) // hubconfig has checked it
	addresses, err := net.DefaultResolver.LookupHost(ctx, host)
	if err != nil {
		return Check{Warn, "seed", seed, bare(err), "correct seeds, unless that host is still to come"}
	}
	return Check{Grade: OK, Name: "seed", Subject: seed, Detail: "resolves to " + list(addresses)}
}
