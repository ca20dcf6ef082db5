package provision

import (
	"bytes"
	"fmt"

	"github.com/agent-reach/reach/internal/hubconfig"
)

const (
	configFile = "hub.yaml"
	keysDir    = "keys"
)

// hubYAML writes a hub's configuration by hand, for the sake of its comments.
func (l *layout) hubYAML(hub placement) []byte {
	var out bytes.Buffer
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	listenHost := "" // every interface
	if hub.local() {
		listenHost = hub.Host
	}
	port := func(key string, number int) {
		line("%s: {listen: %q, advertise: %q}", key, hubconfig.JoinAddress(listenHost, number), hub.address(number))
	}

	line("# Start this hub with: reach hub --config %s", configFile)
	line("version: %d\nnode: %q\nregion: %q\nlog_level: info", hubconfig.Version, hub.Node, hub.Region)
	line("\n# Relative paths start at this file's folder.\ndata_dir: data\nkeys_dir: %s", keysDir)
	line("\n# Clients use api (TCP). Hubs use raft (TCP), gossip (TCP and UDP) and quic (UDP).")
	port("api", hub.API)
	port("raft", hub.Raft)
	port("gossip", hub.Gossip)
	port("quic", hub.QUIC)
	line("# /metrics, /healthz and /readyz: plain HTTP, without authentication.")
	line("metrics: {listen: %q}", hub.metricsAddress())

	if hub.Join {
		line("\n# This hub was added later. It asks these hubs to admit it.\njoin: true")
	} else {
		line("\n# The hubs that found the region. The list must be the same on each of them.")
	}
	line("members:")
	for _, member := range l.region(hub.Region) {
		if !hub.Join || member.Node != hub.Node {
			line("  - {node: %q, raft: %q}", member.Node, member.address(member.Raft))
		}
	}
	line("\n# Gossip addresses in all regions. Reaching one is enough to learn the rest.\nseeds:")
	for _, seed := range l.Hubs {
		line("  - %q", seed.address(seed.Gossip))
	}
	return out.Bytes()
}

func (h placement) metricsAddress() string { return hubconfig.JoinAddress(loopback, h.Metrics) }
