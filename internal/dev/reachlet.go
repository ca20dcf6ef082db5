package dev

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-reach/reach/internal/reachlet"
	"github.com/agent-reach/reach/internal/reachlet/config"
)

const (
	reachletFile = "reach.yaml"
	secretFile   = "local.secret"

	reachletConfig = `# The reachlet of reach dev. It takes up changes when you save them.
listen: %s
local_secret_file: ` + secretFile + `
# registry:
#   services:
#     - name: stock
#       base_url: http://127.0.0.1:9000
#       capabilities: [{operation: check}]
`
)

// startReachlet starts a reachlet with the dev identity. Its file keeps its port, and the user's changes.
func (s *sandbox) startReachlet() (err error) {
	path := filepath.Join(s.dir, reachletFile)
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err = s.writeReachletConfig(path)
	}
	if err == nil {
		s.sidecar, err = reachlet.Start(reachlet.Options{
			Source: config.Source{File: path, Creds: s.credsDir(), Hub: strings.Join(s.addresses(homeRegion), ",")},
			Logger: s.logger().With("program", "reachlet"),
		})
	}
	if err != nil {
		return fmt.Errorf("the reachlet of %s: %w", path, err)
	}
	return nil
}

// writeReachletConfig takes the first free port after the hubs', and leaves 7070 to a reachlet of the user's own.
func (s *sandbox) writeReachletConfig(path string) error {
	last, err := netip.ParseAddrPort(s.entries[len(s.entries)-1].Metrics)
	if err != nil {
		return err
	}
	for port := last.Port() + 1; port != 0; port++ {
		address := netip.AddrPortFrom(last.Addr(), port).String()
		if probe, err := net.Listen("tcp", address); err == nil {
			return errors.Join(probe.Close(), os.WriteFile(path, fmt.Appendf(nil, reachletConfig, address), 0o600))
		}
	}
	return errors.New("no port is free; write one as listen")
}
