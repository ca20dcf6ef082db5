package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/e2e/testbed"
)

// childCommand makes this program play one role in a run.
const childCommand = "child"

// job tells a child process what to do.
type job struct {
	Role           string
	Address, Creds string
	Load           load
	Profile        string
}

// role is a child's main function. It says once that it is ready; a server then runs until ctx ends.
type role func(ctx context.Context, j job) error

func roles() map[string]role {
	return map[string]role{
		"reach-caller":    calling(dialReach),
		"reach-responder": responding(respondReach),
		"reachlet-caller": calling(dialReachlet),
		"nats-caller":     calling(dialNATS),
		"nats-responder":  responding(respondNATS),
		"nats-server":     serveNATS,
	}
}

// nanoseconds is how parent and child write durations to each other.
var nanoseconds = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(func(d time.Duration) ([]byte, error) { return json.Marshal(int64(d)) })),
	json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, d *time.Duration) error { return json.Unmarshal(data, (*int64)(d)) })),
)

func runChild(ctx context.Context, encoded string) error {
	var j job
	if err := json.Unmarshal([]byte(encoded), &j, nanoseconds); err != nil {
		return err
	}
	play, ok := roles()[j.Role]
	if !ok {
		return fmt.Errorf("there is no role %q", j.Role)
	}
	if j.Profile != "" {
		file, err := os.Create(j.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if err := play(ctx, j); err != nil {
		return fmt.Errorf("%s: %w", j.Role, err)
	}
	// The parent reads this process's CPU time before it lets it go.
	<-ctx.Done()
	return nil
}

// tell sends the parent one message.
func tell(message any) error {
	return json.MarshalEncode(jsontext.NewEncoder(os.Stdout), message, nanoseconds)
}

// child is the parent's end of a child process.
type child struct {
	role     string
	process  *testbed.Process
	pipe     *os.File
	messages *jsontext.Decoder
}

// startChild returns once the child is ready. Its first message goes to greeting, unless that is nil.
func startChild(ctx context.Context, j job, greeting any) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(j, nanoseconds)
	if err != nil {
		return nil, err
	}
	pipe, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd := testbed.Command(self, childCommand, string(encoded))
	cmd.Stdout, cmd.Stderr = stdout, os.Stderr
	process, err := testbed.StartProcess(cmd)
	_ = stdout.Close() // The child has its own.
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	c := &child{role: j.Role, process: process, pipe: pipe, messages: jsontext.NewDecoder(pipe)}
	if greeting == nil {
		greeting = new(struct{})
	}
	if err := c.read(ctx, greeting); err != nil {
		return nil, errors.Join(err, process.Kill(), pipe.Close())
	}
	return c, nil
}

func (c *child) read(ctx context.Context, message any) error {
	defer context.AfterFunc(ctx, func() { _ = c.pipe.Close() })()
	if err := json.UnmarshalDecode(c.messages, message, nanoseconds); err != nil {
		return errors.Join(fmt.Errorf("%s did not report: %w", c.role, err), ctx.Err())
	}
	return nil
}

func (c *child) stop() error {
	defer c.pipe.Close()
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	return c.process.Stop(ctx)
}
