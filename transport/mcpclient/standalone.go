package mcpclient

import (
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// openingPatience is how long a call waits for the stream, so as not to miss its first progress.
	openingPatience = 100 * time.Millisecond
	// refusedPause spares a server that has no such stream.
	refusedPause = 30 * time.Second
)

// standalone is the stream of a session that belongs to no request. Some servers,
// such as those of the official Python SDK, report a call's progress there.
type standalone struct {
	// held is full while the stream is read, since a session may have only one. It guards notBefore.
	held      chan struct{}
	notBefore time.Time

	mu sync.Mutex
	// calls queues the progress of each running call. A queue is made by its first report.
	calls map[int64]*overheard
}

// overheard hands one call's progress on, so that a slow caller holds up no other.
type overheard struct {
	report  func(*message)
	queue   chan *message
	handing sync.WaitGroup
}

func newStandalone() *standalone {
	return &standalone{held: make(chan struct{}, 1), calls: map[int64]*overheard{}}
}

// listen reads the stream, once no call has it read.
func (l *streamable) listen(ctx context.Context) error {
	select {
	case l.standalone.held <- struct{}{}:
		defer func() { <-l.standalone.held }()
		return l.readStandalone(ctx, func() {})
	case <-ctx.Done():
		return ctx.Err()
	}
}

// openStandalone has the stream read for as long as it lasts, unless it is already.
func (l *streamable) openStandalone(ctx context.Context) {
	s := l.standalone
	select {
	case s.held <- struct{}{}:
	default:
		return
	}
	if time.Now().Before(s.notBefore) {
		<-s.held
		return
	}
	opening, opened := context.WithTimeout(ctx, openingPatience)
	defer opened()
	l.session.client.spawn(func() {
		defer func() { <-s.held }()
		defer opened()
		s.notBefore = time.Now().Add(refusedPause)
		_ = l.readStandalone(l.session.ctx, func() { // Calls work without it.
			s.notBefore = time.Now().Add(firstPause)
			opened()
		})
	})
	<-opening.Done()
}

// expect has r told of its progress, until leave returns.
func (s *standalone) expect(r *request) (leave func()) {
	var reporting sync.Mutex // The request's own stream reports too.
	report := r.report
	r.report = func(m *message) {
		reporting.Lock()
		defer reporting.Unlock()
		report(m)
	}
	o := &overheard{report: r.report}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[r.id] = o
	return func() {
		s.mu.Lock()
		delete(s.calls, r.id)
		s.mu.Unlock()
		if o.queue != nil {
			close(o.queue)
			o.handing.Wait()
		}
	}
}

// report gives m to the call that it names, if there is one. It never waits.
func (s *standalone) report(m *message) {
	token := m.progressToken()
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.calls[token]
	if o == nil {
		return
	}
	if o.queue == nil {
		o.queue = make(chan *message, maxReports)
		o.handing.Go(func() {
			for m := range o.queue {
				o.report(m)
			}
		})
	}
	select {
	case o.queue <- m:
	default:
	}
}

// progressToken is the id of the request that a notification is about, or zero.
func (m *message) progressToken() int64 {
	var about struct {
		Token jsontext.Value `json:"progressToken"`
	}
	_ = json.Unmarshal(m.Params, &about) // What names no request is reported to none.
	return number(about.Token)
}
