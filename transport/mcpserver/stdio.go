package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// pipe is a client on stdio.
type pipe struct {
	client
	// listening ends with the input, while calls that have begun still get their answers.
	listening context.Context
	running   sync.WaitGroup
	room      chan struct{}
	watching  bool
}

// ServeStdio answers the messages of in, one on each line. At the end of in it
// finishes the requests that have begun. When ctx ends it cancels them, and
// leaves a read of in that is under way for the owner of in to end.
func (s *Server) ServeStdio(ctx context.Context, backend Backend, view View, in io.Reader, out io.Writer) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var writing sync.Mutex
	p := &pipe{client: client{Server: s, backend: backend, view: view, session: newSession(nil)}, room: make(chan struct{}, s.config.Limits.CallsInFlight)}
	p.send = func(message jsontext.Value) {
		writing.Lock()
		defer writing.Unlock()
		if _, err := out.Write(appendLine(nil, message)); err != nil {
			fail(err)
		}
	}
	defer p.running.Wait()
	var stop context.CancelFunc
	p.listening, stop = context.WithCancel(ctx)
	defer stop()

	lines := make(chan []byte)
	var readErr error
	go func() {
		defer close(lines)
		readErr = readLines(ctx, in, s.config.Limits.MessageBytes, lines)
	}()
	for {
		select {
		case line, more := <-lines:
			if !more {
				return readErr
			}
			p.take(ctx, line)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// readLines sends on the lines that are not blank, with nil for one that is too long.
func readLines(ctx context.Context, in io.Reader, limit int, lines chan<- []byte) error {
	reader := bufio.NewReader(in)
	for {
		var line []byte
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var part []byte
			if part, err = reader.ReadSlice('\n'); len(line) <= limit {
				line = append(line, part...)
			}
		}
		blank := len(bytes.TrimSpace(line)) == 0
		if len(line) > limit {
			line = nil
		}
		if !blank {
			select {
			case lines <- line:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (p *pipe) take(ctx context.Context, line []byte) {
	messages, isBatch, refusal := readFrame(line, p.config.Limits)
	if line == nil {
		refusal = wire.MessageTooLarge(p.config.Limits.MessageBytes)
	}
	if refusal != nil {
		p.send(p.unreadable(ctx, refusal))
		return
	}
	first := messages[0]
	switch first.method {
	case "initialize":
		p.session = newSession(member(first.params, "capabilities"))
	case "notifications/initialized":
		p.watchOnce()
	case "subscriptions/listen":
		ctx = p.listening
	}
	c := p.client
	c.opened = func(session) {}
	if first.isRequest() && len(p.room) == cap(p.room) {
		p.send(failure(first.id, p.tooManyCalls()))
		return
	}
	requests, run := c.accept(ctx, messages, isBatch)
	if len(requests) == 0 {
		return
	}
	p.room <- struct{}{}
	p.running.Go(func() {
		defer func() { <-p.room }()
		if answer := run(); answer != nil {
			c.send(answer)
		}
	})
}

// watchOnce starts the notifications that a client from before 2026-07-28 gets without asking.
func (p *pipe) watchOnce() {
	if c := p.client; !p.watching {
		p.watching = true
		p.running.Go(func() { _ = c.watch(p.listening, nil, func() {}) }) // Its requests meet the same refusal, and report it.
	}
}
