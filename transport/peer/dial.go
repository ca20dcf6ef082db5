package peer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
)

const redialInterval = 400 * time.Millisecond

// refusal is a handshake that reached someone, but not the hub that was wanted.
type refusal struct{ error }

// keepUp connects and reconnects until the link is stopped.
func (l *Link) keepUp() {
	defer l.setDown("the link has been closed")
	for {
		s := l.connect()
		if s == nil {
			return
		}
		pause := time.After(redialInterval)
		if err := s.run(); l.open.Err() == nil {
			l.report(err)
		}
		select {
		case <-pause:
		case <-l.open.Done():
			return
		}
	}
}

// connect returns the first handshake to succeed, or nil if the link is stopped.
// Attempts overlap: QUIC backs off within one, and a far hub needs longer than the interval.
func (l *Link) connect() *session {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithCancel(l.open)
	defer cancel()
	connected := make(chan *session)
	tick := time.NewTicker(redialInterval)
	defer tick.Stop()
	for attempt := 0; ; attempt++ {
		attempts.Go(func() {
			address := l.Address()
			conn, err := l.dial(ctx, address, attempt)
			if err != nil {
				if ctx.Err() == nil && address == l.Address() {
					l.report(err)
				}
				return
			}
			select {
			case connected <- newSession(l, conn, address):
			case <-ctx.Done():
				hangUp(conn, "the connection is not needed")
			}
		})
		select {
		case s := <-connected:
			return s
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
	}
}

func (l *Link) dial(ctx context.Context, address string, attempt int) (*quic.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	config := &l.mesh.config
	conn, err := l.mesh.socket.dial(ctx, address, attempt, config.ClientTLS(l.hub.Region, l.hub.Node))
	if err != nil {
		return nil, explainDial(address, err)
	}
	hub, err := config.Identify(conn.ConnectionState().TLS)
	if err == nil && hub != l.hub {
		err = fmt.Errorf("hub %s answered in place of %s; check the addresses in hub.yaml", hub, l.hub)
	}
	if err != nil {
		hangUp(conn, err.Error())
		return nil, refusal{err}
	}
	return conn, nil
}

func explainDial(address string, err error) error {
	if failure, ok := errors.AsType[*quic.TransportError](err); ok && failure.ErrorCode.IsCryptoError() {
		return refusal{fmt.Errorf("the handshake with %s failed: %w", address, err)}
	}
	if _, silent := errors.AsType[*quic.IdleTimeoutError](err); silent || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer from %s; check that the hub runs and that UDP reaches it", address)
	}
	return fmt.Errorf("dialling %s: %w", address, err)
}

// report records why the link is down, and logs it now and then.
func (l *Link) report(err error) {
	limiter := &l.outages
	if _, refused := errors.AsType[refusal](err); refused {
		limiter = &l.refusals
	}
	limiter.Do(func() {
		l.mesh.config.Logger.Warn("peer link is down", "peer", l.hub.String(), "address", l.Address(), "error", err.Error())
	})
	l.setDown(err.Error())
}
