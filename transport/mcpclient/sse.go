package mcpclient

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
)

// openEvents moves the session to the transport of revision 2024-11-05: one
// stream of events from the server, whose first says where to post.
func (s *session) openEvents(ctx context.Context) error {
	site := s.client.site
	streaming, stop := context.WithCancelCause(s.ctx)
	defer context.AfterFunc(ctx, func() { stop(ctx.Err()) })()
	a, err := site.do(streaming, outbound.Visit{Method: http.MethodGet, URL: site.url, Header: http.Header{"Accept": {"text/event-stream"}}})
	if err != nil {
		return err
	}
	var inbox *url.URL
	link := newDuplex(s, func(ctx context.Context, r *request) error { return site.post(ctx, inbox, r) })
	opened := make(chan struct{})
	s.client.tasks.Go(func() { // The setup that is running is itself a task.
		defer a.Close()
		err := new(egress.Events).Scan(a, site.config.Limits.MessageBytes, func(name string, data []byte) error {
			if inbox != nil {
				link.receive(a.Redact(data))
			} else if name == "endpoint" {
				if inbox = site.Within(site.url, strings.TrimSpace(string(data))); inbox == nil {
					return errors.New("it takes its messages at another origin")
				}
				close(opened)
			}
			return nil
		})
		if errors.Is(err, bufio.ErrTooLong) {
			err = errors.New("it sent a message over limits.message_bytes")
		}
		s.end(cmp.Or(err, io.ErrUnexpectedEOF))
	})
	select {
	case <-opened:
		s.link = link
		return nil
	case <-streaming.Done():
		return context.Cause(streaming)
	}
}

func (s *site) post(ctx context.Context, inbox *url.URL, r *request) error {
	v := outbound.Visit{Method: http.MethodPost, URL: inbox, Header: http.Header{}}
	carry(&v, r)
	a, err := s.do(ctx, v)
	if err == nil {
		a.Discard()
	}
	return err
}
