//go:build outside

package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// The tests run one at a time, in one browser, against one federation, which each leaves running.
var (
	binary     string
	federation *testbed.Federation
	steps      io.WriteCloser
	outcomes   *bufio.Reader
)

func TestMain(m *testing.M) {
	err := testbed.WithBinary(context.Background(), func(built string) error {
		binary = built
		return runTests(m)
	})
	if err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		return err
	}
	node := testbed.Command("node", "testdata/browser.mjs", os.Getenv("REACH_NODE_MODULES"), chromium, fmt.Sprint(testbed.Patience.Milliseconds()))
	node.Stderr = os.Stderr
	answers, err := node.StdoutPipe()
	if err != nil {
		return err
	}
	if steps, err = node.StdinPipe(); err != nil {
		return err
	}
	outcomes = bufio.NewReader(answers)
	browser, err := testbed.StartProcess(node)
	if err != nil {
		return err
	}
	if federation, err = testbed.Start(context.Background(), testbed.Options{Binary: binary}); err == nil {
		m.Run()
		err = federation.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	return errors.Join(err, steps.Close(), browser.Wait(ctx))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tab is a fresh browser profile, on a console of its own. Its steps wait until they can be done.
type tab struct {
	*testing.T
	origin string
	// stop ends the console.
	stop func()
}

// signIn runs `reach ui` and opens the address that it prints.
func signIn(t *testing.T, creds string, flags ...string) tab {
	t.Helper()
	cmd := testbed.Command(binary, append([]string{"ui", "--json", "--creds", creds}, flags...)...)
	cmd.Stderr = os.Stderr
	printed, err := cmd.StdoutPipe()
	check(t, err)
	console, err := testbed.StartProcess(cmd)
	check(t, err)
	b := tab{T: t, stop: sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
		defer cancel()
		if err := console.Stop(ctx); err != nil {
			t.Error("stopping reach ui:", err)
		}
	})}
	t.Cleanup(b.stop)
	var address struct {
		URL string `json:"url"`
	}
	check(t, json.UnmarshalDecode(jsontext.NewDecoder(printed), &address))
	b.origin, _, _ = strings.Cut(address.URL, "#")
	b.do("start")
	b.do("open", address.URL)
	return b
}

// do runs one of the steps in testdata/browser.mjs.
func (b tab) do(step ...string) {
	b.Helper()
	line, err := json.Marshal(step)
	check(b.T, err)
	_, err = steps.Write(append(line, '\n'))
	check(b.T, err)
	line, err = outcomes.ReadBytes('\n')
	check(b.T, err)
	var fault string
	if check(b.T, json.Unmarshal(line, &fault)); fault != "" {
		b.Fatalf("%q: %s", step, fault)
	}
}

func (b tab) open(page string) {
	b.Helper()
	b.do("open", b.origin+"#/"+page)
}

func (b tab) see(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.do("see", selector, text)
	}
}

// press clicks the button or link that has exactly this name.
func (b tab) press(name string) {
	b.Helper()
	b.do("click", fmt.Sprintf(":is(a, button):text-is(%q)", name))
}

func issue(t *testing.T, region, name string, roles ...string) string {
	t.Helper()
	creds, err := federation.Issue(t.Context(), region, name, wire.Grants{Roles: roles})
	check(t, err)
	return creds
}

func connect(t *testing.T, creds string, hubs ...*testbed.Hub) *reach.Client {
	t.Helper()
	client, err := federation.Connect(t.Context(), creds, hubs...)
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

func provide(t *testing.T, client *reach.Client, definition reach.Definition, operations ...reach.Operation) {
	t.Helper()
	_, err := client.Provide(t.Context(), definition, operations...)
	check(t, err)
}

func echo() reach.Operation {
	return reach.RawFunc("echo", func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil })
}

func applyRules(t *testing.T, name, source string) {
	t.Helper()
	check(t, connect(t, federation.AdminDir("us")).Request(t.Context(), wire.MethodPolicyApply, wire.RuleFile{Name: name, Source: source}, nil))
}
