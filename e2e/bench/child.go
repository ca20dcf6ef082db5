package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/transport/wire"
)

// childCommand makes this program play one role in a scenario.
const childCommand = "child"

// job tells a child process what to do. It is the first line of the child's input.
// The child writes a line when it is ready, and a [load.Result] for each [order]. It ends with its input.
type job struct {
	Role string
	// Command is a program that plays the role, if this one does not. Env adds to its environment.
	Command, Env []string
	// Addresses are shared out among the connections.
	Addresses []string
	// Creds is what the role needs to get in: a folder, a file or a secret.
	Creds   string
	Service string
	// Operation is what a provider offers.
	Operation wire.Capability
	// Altered tells a caller that a reply need only hold its payload's id.
	Altered bool
	Shape   shape
	// Document is the payload, but for its id.
	Document string
	Profile  string
}

func (j job) address(connection int) string { return j.Addresses[connection%len(j.Addresses)] }

// order asks a caller for one run.
type order struct{ Seconds, Rate float64 }

// child is the parent's end of a child process.
type child struct {
	role     string
	process  *testbed.Process
	input    io.WriteCloser
	output   *os.File
	messages *jsontext.Decoder
}

// startChild returns once the child is ready.
func startChild(ctx context.Context, j job) (*child, error) {
	if j.Command == nil {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		j.Command = []string{self, childCommand}
	}
	cmd := testbed.Command(j.Command[0], j.Command[1:]...)
	cmd.Env = append(cmd.Env, j.Env...)
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = stdout, os.Stderr
	process, err := testbed.StartProcess(cmd)
	_ = stdout.Close() // The child has its own.
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	c := &child{role: j.Role, process: process, input: input, output: output, messages: jsontext.NewDecoder(output)}
	if err := c.exchange(ctx, 2*testbed.Patience, j, new(struct{})); err != nil {
		_ = output.Close()
		return nil, errors.Join(err, process.Kill())
	}
	return c, nil
}

// ask has a caller make one run, which one failed call spoils.
func (c *child) ask(ctx context.Context, duration time.Duration, rate float64) (r load.Result, err error) {
	if err := c.exchange(ctx, duration+testbed.Patience, order{duration.Seconds(), rate}, &r); err != nil {
		return r, err
	}
	for _, failures := range r.Errors {
		err = errors.Join(err, fmt.Errorf("%d calls failed: %s", failures.Count, failures.First))
	}
	return r, err
}

func (c *child) exchange(ctx context.Context, patience time.Duration, message, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = c.output.Close() })()
	err := writeLine(c.input, message)
	if err == nil {
		err = json.UnmarshalDecode(c.messages, answer)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s did not report: %w", c.role, err), ctx.Err())
	}
	return nil
}

func (c *child) stop() error {
	defer c.output.Close()
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	_ = c.input.Close() // It is closed already if the child has ended.
	return c.process.Wait(ctx)
}

func writeLine(w io.Writer, message any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w), message)
}
