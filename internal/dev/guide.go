package dev

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const indent = "  "

//go:embed firstagent/main.go
var firstAgent []byte

// guide's lines each work alone, in any POSIX shell.
const guide = `
Call it yourself, in another terminal:

  {reach} call order place '{payload}' --creds {creds}
  {reach} trace {trace} --creds {creds}
  {reach} registry list --creds {creds}
  {reach} cluster status --creds {creds}
  {reach} federation status --creds {creds}

That identity is an admin of both regions. To manage eu, name one of its hubs:

  {reach} policy show --hub {farHub} --creds {creds}

With curl, as JSON-RPC or in the flat envelope:

  curl -sS https://{hub}/rpc {auth} -d '{"jsonrpc": "2.0", "id": 1, "method": "reach.call.invoke", "params": {"service": "order", "operation": "place", "payload": {payload}}}'
  curl -sS https://{hub}/route {auth} -d '{"target_capability": "profile.get", "payload": {payload}}'

Or with no certificates, through the reachlet, which also provides the services that you add to {reachletConfig}:

  curl -sS http://{reachlet}/route -H "Authorization: Bearer $(cat {secret})" -d '{"target_capability": "order.place", "payload": {payload}}'

Start a first agent of your own from your clone, then call it:

  REACH_CREDS={creds} go run {agent}
  {reach} call greeter hello '{"name": "Ada"}' --creds {creds}

See it all in your browser:

  {console}

Commands and SDKs that are given no credentials use the dev identity too.
The hubs and the reachlet log to {log}.
Ready. Ctrl-C stops everything; the state is kept for the next run.
`

func (s *sandbox) printGuide(out io.Writer) error {
	const agentFile = "first_agent.go"
	// An existing file may hold the user's changes.
	if _, err := (pki.Files{agentFile: firstAgent}).Create(s.dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file := func(name string) string { return filepath.Join(s.credsDir(), name) }
	auth := shellquote.Join("--cacert", file(pki.RootsFile), "--cert", file(pki.CertFile), "--key", file(pki.KeyFile)) +
		fmt.Sprintf(` -H "Authorization: Bearer $(cat %s)" -H 'Content-Type: application/json'`, shellquote.Join(file("token")))
	_, err := strings.NewReplacer(
		"{reach}", ownCommand(),
		"{payload}", demoPayload,
		"{creds}", shellquote.Join(s.credsDir()),
		"{trace}", s.traceID,
		"{farHub}", s.addresses(farRegion)[0],
		"{hub}", s.addresses(homeRegion)[0],
		"{auth}", auth,
		"{reachlet}", s.sidecar.Addr(),
		"{reachletConfig}", filepath.Join(s.dir, reachletFile),
		"{secret}", shellquote.Join(filepath.Join(s.dir, secretFile)),
		"{agent}", shellquote.Join(filepath.Join(s.dir, agentFile)),
		"{console}", s.console.URL(),
		"{log}", s.log.Name(),
	).WriteString(out, guide)
	return err
}

// ownCommand says how to run this same program from another terminal.
func ownCommand() string {
	self, err := os.Executable()
	if err != nil {
		return "reach"
	}
	if onPath, err := exec.LookPath("reach"); err == nil && sameFile(onPath, self) {
		return "reach"
	}
	if _, err := os.Stat("cmd/reach/main.go"); err == nil && strings.Contains(self, "go-build") {
		return "go run ./cmd/reach"
	}
	return shellquote.Join(self)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
