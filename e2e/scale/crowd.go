//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
)

const (
	// crowdCommand makes this program play a crowd.
	crowdCommand = "crowd"
	// crowdSize keeps a process within its limit on open files while its agents dial several hubs each.
	crowdSize = 2500
)

// crowd is some agents that share a process and nothing else: each is an SDK
// client with its own connection. Agent i is a replica of service i % Services.
type crowd struct {
	Hub, Creds             string
	First, Count, Services int
}

func crowdService(number int) string { return fmt.Sprint("agent-", number) }

func playCrowd(ctx context.Context, encoded string) error {
	var c crowd
	if err := json.Unmarshal([]byte(encoded), &c); err != nil {
		return err
	}
	err := each(ctx, c.Count, func(ctx context.Context, i int) error {
		service := crowdService((c.First + i) % c.Services)
		client, err := reach.New(reach.Options{Creds: filepath.Join(c.Creds, service), Hubs: []string{c.Hub}, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		return provide(ctx, client, echoDefinition(service, "2"))
	})
	if err != nil {
		return err
	}
	_ = os.Stdout.Close() // This tells the parent that all are there.
	<-ctx.Done()
	return nil
}

// start returns once all the agents have registered, or the process has failed.
func (c crowd) start(ctx context.Context) (*testbed.Process, error) {
	self, err := os.Executable()
	encoded, encodeErr := json.Marshal(c)
	ready, stdout, pipeErr := os.Pipe()
	if err := errors.Join(err, encodeErr, pipeErr); err != nil {
		return nil, err
	}
	defer ready.Close()
	cmd := testbed.Command(self, crowdCommand, string(encoded))
	// Agents on machines of their own would not all pause for one collector.
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "GOGC=400"), stdout, os.Stderr
	process, err := testbed.StartProcess(cmd)
	if _ = stdout.Close(); err != nil { // The child has its own.
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = ready.Close() })()
	_, _ = ready.Read(make([]byte, 1)) // What follows counts the agents.
	return process, nil
}
