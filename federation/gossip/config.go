package gossip

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	maxRegionName     = 63
	maxFederationName = 200 // leaves room for the key's fingerprint in a label
	maxNodeName       = 253
)

// Config describes one hub's membership.
type Config struct {
	Node, Region, Federation string

	// Listen is the host:port for both TCP and UDP. Port 0 picks a free one.
	Listen string
	// Advertise is the host:port that others dial. A DNS name is resolved once,
	// by Start. Empty means the listening address.
	Advertise string
	// Key encrypts all traffic: 16, 24 or 32 bytes, the same on every hub.
	Key []byte
	// Seeds are host:port addresses, joined whenever they are not members.
	Seeds  []string
	Signer Signer
	// Dir keeps known peers across restarts. Empty keeps them in memory only.
	Dir string
	// OnChange receives other regions' newer summaries, one at a time and in
	// version order. Versions superseded while it runs are skipped. It may call
	// Publish and Regions, but not Close or Kill.
	OnChange func(*Summary)
	Logger   *slog.Logger

	wrapTransport func(memberlist.NodeAwareTransport) memberlist.NodeAwareTransport
	rememberDead  time.Duration // shortened by tests
}

func (c *Config) validate() error {
	switch {
	case c.Node == "" || len(c.Node) > maxNodeName:
		return fmt.Errorf("node name %q must have 1 to %d bytes", c.Node, maxNodeName)
	case !validRegion(c.Region):
		return fmt.Errorf("region name %q must have 1 to %d bytes and no slash", c.Region, maxRegionName)
	case c.Federation == "" || len(c.Federation) > maxFederationName:
		return fmt.Errorf("federation name %q must have 1 to %d bytes", c.Federation, maxFederationName)
	case memberlist.ValidateKey(c.Key) != nil:
		return fmt.Errorf("key has %d bytes; use the federation's key of 16, 24 or 32", len(c.Key))
	case c.Signer == nil:
		return errors.New("a signer is required")
	}
	for _, seed := range c.Seeds {
		if _, _, err := net.SplitHostPort(seed); err != nil {
			return fmt.Errorf("seed %q must be host:port: %w", seed, err)
		}
	}
	return nil
}

func validRegion(name string) bool {
	return name != "" && len(name) <= maxRegionName && !strings.Contains(name, "/")
}

// label marks all traffic. It includes a fingerprint of the key so that two
// federations with the same name are told apart, and reported, before decryption.
func (c *Config) label() string {
	mac := hmac.New(sha256.New, c.Key)
	mac.Write([]byte("reach gossip label"))
	return fmt.Sprintf("%s/%x", c.Federation, mac.Sum(nil)[:4])
}

func (n *Node) memberlistConfig(t memberlist.NodeAwareTransport) *memberlist.Config {
	if n.cfg.wrapTransport != nil {
		t = n.cfg.wrapTransport(t)
	}
	// The WAN profile takes minutes to notice a death. A false suspicion costs
	// little here, because membership never decides routing.
	c := memberlist.DefaultLANConfig()
	c.Name = member{hubID{n.cfg.Region, n.cfg.Node}, n.addr}.name()
	c.Transport = t
	c.Label = n.cfg.label()
	c.SecretKey = n.cfg.Key
	c.Delegate = delegate{n}
	c.Events = n.members
	c.Logger = n.log.forMemberlist()
	c.EnableCompression = false // bodies are compressed already
	c.TCPTimeout = streamTimeout
	c.GossipInterval = 100 * time.Millisecond
	c.PushPullInterval = 5 * time.Second // carries members and versions, never bodies
	c.SuspicionMaxTimeoutMult = 2
	c.AwarenessMaxMultiplier = 2
	c.DeadNodeReclaimTime = time.Second
	c.GossipToTheDeadTime = cmp.Or(n.cfg.rememberDead, c.GossipToTheDeadTime)
	return c
}
