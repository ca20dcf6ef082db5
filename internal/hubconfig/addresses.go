package hubconfig

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-reach/reach/internal/identity"
)

var hostName = regexp.MustCompile(`^(?i:[a-z0-9_]([a-z0-9_-]{0,62})(\.[a-z0-9_][a-z0-9_-]{0,62})*\.?)$`)

// SplitAddress reads host:port, where either part may be left out: the host is
// then empty, and the port is defaultPort.
func SplitAddress(address string, defaultPort int) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		host, portText = strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"), strconv.Itoa(defaultPort)
		if address != "" && strings.Trim(address, "0123456789") == "" {
			host, portText = "", address
		}
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if strings.Contains(address, "/") || (host != "" && net.ParseIP(host) == nil && !hostName.MatchString(host)) {
		return "", 0, fmt.Errorf("%q is not an address; write host, host:port or [ipv6]:port", address)
	}
	if err != nil || number == 0 {
		return "", 0, fmt.Errorf("%q needs a port from 1 to 65535", address)
	}
	return host, int(number), nil
}

// JoinAddress returns host:port.
func JoinAddress(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// AnyHost reports whether host stands for every interface, and so cannot be dialled.
func AnyHost(host string) bool { return host == "" || net.ParseIP(host).IsUnspecified() }

// resolveRemote completes the address of another hub.
func resolveRemote(pointer string, address *string, defaultPort int) error {
	host, port, err := SplitAddress(*address, defaultPort)
	if err != nil {
		return badSetting(pointer, "%w", err)
	}
	if AnyHost(host) {
		return badSetting(pointer, "%q names no host that could be dialled; write host:port", *address)
	}
	*address = JoinAddress(host, port)
	return nil
}

func (c *Config) resolveSeeds() error {
	for i := range c.Seeds {
		if err := resolveRemote(fmt.Sprintf("/seeds/%d", i), &c.Seeds[i], GossipPort); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) resolveMembers() error {
	if len(c.Members) == 0 {
		return badSetting("/members", "missing; list the hubs that found the region, each with node and raft")
	}
	for i := range c.Members {
		m, pointer := &c.Members[i], fmt.Sprintf("/members/%d", i)
		if err := identity.CheckLabel(m.Node); err != nil {
			return badSetting(pointer+"/node", "%w", err)
		}
		if err := resolveRemote(pointer+"/raft", &m.Raft, RaftPort); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Members[:i], func(other Member) bool { return other.Node == m.Node || other.Raft == m.Raft }) {
			return badSetting(pointer, "repeats the node or the address of an earlier member")
		}
	}
	if !c.Join && c.ownMember().Node == "" {
		return badSetting("/members", "does not list this hub, %s; check node and REACH_HUB_NODE_ID, or set join: true for a hub added later", c.Node)
	}
	return nil
}

func (c *Config) ownMember() Member {
	for _, m := range c.Members {
		if m.Node == c.Node {
			return m
		}
	}
	return Member{}
}

// ownHost is what a port that listens on every interface advertises by default.
func (c *Config) ownHost() string {
	for _, address := range []string{c.ownMember().Raft, c.Raft.Advertise, c.API.Advertise} {
		if host, _, err := SplitAddress(address, RaftPort); err == nil && !AnyHost(host) {
			return host
		}
	}
	host, _ := os.Hostname()
	return cmp.Or(host, c.Node)
}

func (c *Config) resolvePorts() error {
	ownHost := c.ownHost()
	c.Raft.Advertise = cmp.Or(c.Raft.Advertise, c.ownMember().Raft)
	raftPort := RaftPort
	if _, port, err := SplitAddress(c.ownMember().Raft, RaftPort); err == nil {
		raftPort = port // the other members will dial this one
	}
	users := map[string]string{} // the setting that has each network and listen address
	for _, p := range []struct {
		name, host string
		number     int
		port       *Port
		networks   []string
	}{
		{"api", "", APIPort, &c.API, []string{"tcp"}},
		{"raft", "", raftPort, &c.Raft, []string{"tcp"}},
		{"gossip", "", GossipPort, &c.Gossip, []string{"tcp", "udp"}},
		{"quic", "", QUICPort, &c.QUIC, []string{"udp"}},
		// Metrics are plain HTTP without authentication, so exposing them is a choice.
		{"metrics", "127.0.0.1", MetricsPort, &c.Metrics, []string{"tcp"}},
	} {
		if err := p.port.resolve("/"+p.name, JoinAddress(p.host, p.number), p.number, ownHost); err != nil {
			return err
		}
		for _, network := range p.networks {
			if other, taken := users[network+p.port.Listen]; taken {
				return badSetting("/"+p.name+"/listen", "%s is also %s.listen; give each its own port", p.port.Listen, other)
			}
			users[network+p.port.Listen] = p.name
		}
	}
	return nil
}

func (p *Port) resolve(pointer, defaultListen string, defaultPort int, ownHost string) error {
	host, port, err := SplitAddress(cmp.Or(p.Listen, defaultListen), defaultPort)
	if err != nil {
		return badSetting(pointer+"/listen", "%w", err)
	}
	p.Listen = JoinAddress(host, port)
	if AnyHost(host) {
		host = ownHost
	}
	p.Advertise = cmp.Or(p.Advertise, JoinAddress(host, port))
	return resolveRemote(pointer+"/advertise", &p.Advertise, port)
}
