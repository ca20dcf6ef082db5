package mcpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"regexp"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// graceTime is how long a command has to leave by itself, and again once it is asked to.
	graceTime = time.Second
	logBytes  = 4 << 10
	// edgeBytes is how much of either end of an oversized message is searched for its id.
	edgeBytes = 64
)

// idAtEdge finds the id where SDKs put it: before or after the result.
var idAtEdge = regexp.MustCompile(`^\s*\{(?:\s*"jsonrpc":\s*"2.0",)?\s*"id":\s*(\d+)|"id":\s*(\d+)\s*(?:,\s*"jsonrpc":\s*"2.0"\s*)?\}\s*$`)

// Command is a server that speaks on its standard input and output.
type Command struct {
	// Args holds the program and its arguments. No shell reads them.
	Args []string
	// Env is added to the few variables that any program needs.
	Env map[string]string
	Dir string
}

// environment leaves out all that could hold a credential.
func (c *Command) environment() []string {
	env := []string{}
	for _, name := range []string{
		"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"APPDATA", "LOCALAPPDATA", "USERPROFILE", "USERNAME", "SYSTEMROOT", "SYSTEMDRIVE", "PROGRAMFILES", "PATHEXT", "COMSPEC", "TEMP",
	} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range c.Env {
		env = append(env, name+"="+value)
	}
	return env
}

// process is one run of a command, which lasts as long as its session.
type process struct {
	session *session
	cmd     *exec.Cmd
	link    *duplex
	lines   chan []byte
}

func (s *session) startCommand() error {
	config := &s.client.config
	cmd := exec.Command(config.Command.Args[0], config.Command.Args[1:]...) //nolint:noctx,gosec // It is the operator's own, and supervise stops it.
	cmd.Env, cmd.Dir, cmd.WaitDelay = config.Command.environment(), config.Command.Dir, graceTime/4
	inOwnGroup(cmd)
	stdout, output := io.Pipe()
	stderr, complaints := io.Pipe()
	cmd.Stdout, cmd.Stderr = output, complaints
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		config.Logger.Error("the MCP server cannot be started; check its command and cwd", "error", err)
		return wire.Refuse(wire.AllAgentsFailed, "its command cannot be started; see the reachlet's log")
	}
	p := &process{session: s, cmd: cmd, lines: make(chan []byte)}
	p.link = newDuplex(s, p.write)
	s.link = p.link
	exited, tasks := make(chan struct{}), &s.client.tasks // The setup that is running is itself a task.
	tasks.Go(func() { p.feed(stdin) })
	tasks.Go(func() { readLines(stderr, logBytes, func(line, _ []byte) { p.log(line) }) })
	tasks.Go(func() { p.supervise(stdin, exited) })
	tasks.Go(func() {
		_ = cmd.Wait() // The process's state says how it ended.
		close(exited)
		_, _ = output.Close(), complaints.Close()
	})
	tasks.Go(func() {
		readLines(stdout, config.Limits.MessageBytes, p.receive)
		if s.ctx.Err() == nil {
			config.Logger.Warn("the MCP server has stopped; it will be started again", "status", cmd.ProcessState.String())
		}
		s.end(wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the MCP server stopped (%s); see the reachlet's log", cmd.ProcessState))
	})
	return nil
}

// supervise stops the process and all that it has started, once the session is over.
func (p *process) supervise(stdin io.Closer, exited <-chan struct{}) {
	<-p.session.ctx.Done()
	_ = stdin.Close() // That is the protocol's way to ask.
	for _, force := range []bool{false, true} {
		select {
		case <-exited:
		case <-time.After(graceTime):
		}
		stopGroup(p.cmd.Process, force)
	}
}

func (p *process) write(ctx context.Context, r *request) error {
	// In valid JSON a line break can only be white space.
	for i, c := range r.body {
		if c == '\n' || c == '\r' {
			r.body[i] = ' '
		}
	}
	select {
	case p.lines <- append(r.body, '\n'):
		return nil
	case <-p.session.ctx.Done():
		return outbound.NotSent(context.Cause(p.session.ctx))
	case <-ctx.Done():
		return outbound.NotSent(ctx.Err())
	}
}

// feed does the writing, so that no call is stuck on a server that has stopped reading.
func (p *process) feed(stdin io.Writer) {
	for {
		select {
		case line := <-p.lines:
			if _, err := stdin.Write(line); err != nil {
				sleep.For(p.session.ctx, graceTime) // If it has exited, that is the better cause.
				p.session.end(err)
			}
		case <-p.session.ctx.Done():
			return
		}
	}
}

func (p *process) receive(line, tail []byte) {
	if tail == nil {
		if !p.link.receive(line) {
			p.log(line)
		}
	} else if id := idAtEdge.FindSubmatch(append(line[:min(len(line), edgeBytes)], tail...)); id != nil {
		p.link.settle(cmp.Or(number(id[1]), number(id[2])), nil, egress.AnswerTooLarge(p.session.client.config.Limits))
	}
}

func (p *process) log(line []byte) {
	config := &p.session.client.config
	if line = bytes.TrimSpace(line[:min(len(line), logBytes)]); len(line) == 0 {
		return
	}
	var values []string
	for name, value := range config.Command.Env {
		if namesSecret(name) {
			values = append(values, value)
		}
	}
	config.Logger.Info("the MCP server wrote", "line", string(egress.NewRedactor(values...).Failure(line)))
}

// readLines delivers each line. Of one over limit it keeps the start, and gives the end as tail.
func readLines(stream io.Reader, limit int, deliver func(line, tail []byte)) {
	reader := bufio.NewReader(stream)
	var line, tail []byte
	for {
		part, more, err := reader.ReadLine()
		if err != nil {
			return
		}
		if tail == nil && len(line)+len(part) <= limit {
			line = append(line, part...)
		} else {
			tail = append(tail, part...)
			tail = tail[max(len(tail)-edgeBytes, 0):]
		}
		if !more {
			deliver(line, tail)
			line, tail = nil, nil
		}
	}
}
