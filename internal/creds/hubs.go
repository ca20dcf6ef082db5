package creds

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const hubListVersion = 1

// hubList is the content of hubs.json.
type hubList struct {
	Version int      `json:"version"`
	Name    string   `json:"name"`
	Region  string   `json:"region"`
	Hubs    []string `json:"hubs"`
}

func encodeHubs(hubs []string, owner pki.Claims) ([]byte, error) {
	data, err := json.Marshal(hubList{hubListVersion, owner.Name, owner.Region, hubs}, jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

func parseHubs(data []byte, owner pki.Claims) ([]string, error) {
	var list hubList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("is not a list of hubs (%w); correct or remove it", err)
	}
	if list.Version != hubListVersion {
		return nil, fmt.Errorf("has version %d, but this release reads version %d; upgrade, or remove the file", list.Version, hubListVersion)
	}
	if list.Name != owner.Name || list.Region != owner.Region {
		return nil, fmt.Errorf("is for %q of region %q, but the token is for %s@%s; correct or remove it", list.Name, list.Region, owner.Name, owner.Region)
	}
	return ParseAddresses(list.Hubs...)
}

// ParseAddresses parses comma-separated lists of addresses, dropping blanks and repeats.
func ParseAddresses(lists ...string) ([]string, error) {
	var hubs []string
	for address := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if strings.TrimSpace(address) == "" {
			continue
		}
		hub, err := ParseAddress(address)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(hubs, hub) {
			hubs = append(hubs, hub)
		}
	}
	return hubs, nil
}

// ParseAddress turns host:port, or a ws, wss, http or https URL, into host:port.
// Clients always speak TLS, so a URL without a port means 443; a bare host means
// the hub's default, 8080. A URL's path is ignored.
func ParseAddress(address string) (hostport string, err error) {
	text, port := strings.TrimSpace(address), "443"
	if !strings.Contains(text, "://") {
		text, port = "wss://"+text, "8080"
	}
	u, err := url.Parse(text)
	if strings.Contains(text, "@") {
		return "", errors.New("a hub address cannot hold a user name or password; write host:port")
	}
	if err != nil || u.Hostname() == "" || (strings.Contains(u.Hostname(), ":") && u.Host[0] != '[') || strings.Contains(u.Host, ",") {
		return "", fmt.Errorf("hub address %q is not valid; write host:port, [ipv6]:port or wss://host:port", address)
	}
	if !slices.Contains([]string{"ws", "wss", "http", "https"}, u.Scheme) {
		return "", fmt.Errorf("hub address %q has the scheme %s; use ws, wss, http or https, or just host:port", address, u.Scheme)
	}
	if u.Port() != "" {
		port = u.Port()
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", fmt.Errorf("hub address %q needs a port from 1 to 65535", address)
	}
	return net.JoinHostPort(u.Hostname(), port), nil
}
