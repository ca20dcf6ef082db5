// Package e2e tests whole federations as their users meet them: through real
// programs, sockets and files. Tests that do no harm share one federation.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const patience = testbed.Patience

var (
	binary string // the reach program, built once

	sharedOnce       sync.Once
	sharedFederation *testbed.Federation
	errShared        error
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
	status := m.Run()
	if sharedFederation == nil {
		return nil
	}
	if status != 0 {
		fmt.Print("The shared federation logged:\n", sharedFederation.Logs())
	}
	return sharedFederation.Close()
}

// shared returns six real hubs in us and eu. A test leaves them running, and uses names of its own.
func shared(t *testing.T) *testbed.Federation {
	t.Helper()
	sharedOnce.Do(func() {
		sharedFederation, errShared = testbed.Start(context.Background(), testbed.Options{Binary: binary})
	})
	check(t, errShared)
	return sharedFederation
}

// private starts a federation that the test may harm.
func private(t *testing.T, options testbed.Options) *testbed.Federation {
	t.Helper()
	f, err := testbed.Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.Logs())
		}
		check(t, f.Close())
	})
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%q is missing from:\n%s", part, got)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	check(t, testbed.Until(t.Context(), func(context.Context) error {
		if holds() {
			return nil
		}
		return errors.New("still waiting for " + what)
	}))
}

// issue returns the credentials folder of a new identity, which goes when the test ends.
func issue(t *testing.T, f *testbed.Federation, region, name string, grants wire.Grants) string {
	t.Helper()
	dir, err := f.Issue(t.Context(), region, name, grants)
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}

func connect(t *testing.T, f *testbed.Federation, credsDir string, hubs ...*testbed.Hub) *reach.Client {
	t.Helper()
	client, err := f.Connect(t.Context(), credsDir, hubs...)
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

// provide starts an agent on a hub, with an identity named after its service.
func provide(t *testing.T, f *testbed.Federation, hub *testbed.Hub, definition reach.Definition, operations ...reach.Operation) *reach.Client {
	t.Helper()
	client := connect(t, f, issue(t, f, hub.Region, definition.Service, wire.Grants{}), hub)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := client.Provide(ctx, definition, operations...)
	check(t, err)
	return client
}

func echo() reach.Operation {
	return reach.RawFunc("echo", func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil })
}

func leader(t *testing.T, f *testbed.Federation, region string) *testbed.Hub {
	t.Helper()
	hub, err := f.Leader(t.Context(), region)
	check(t, err)
	return hub
}

// succeed returns the output of a command that must have succeeded.
func succeed(t *testing.T, output testbed.Output) string {
	t.Helper()
	if output.Status != 0 {
		t.Fatalf("exit status %d:\n%s%s", output.Status, output.Stdout, output.Stderr)
	}
	return output.Stdout
}

// fail checks that a command failed and said why.
func fail(t *testing.T, output testbed.Output, causes ...string) {
	t.Helper()
	if output.Status <= 0 {
		t.Fatalf("exit status %d:\n%s%s", output.Status, output.Stdout, output.Stderr)
	}
	wantText(t, output.Stderr, causes...)
}
