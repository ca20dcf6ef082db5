package peer

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/agent-reach/reach/internal/sleep"
)

// Pings are QUIC datagrams, which go ahead of stream data and meet no limit.
// Both ends count their own waits rather than read the clock, so that a
// process which was frozen does not blame its peers.
const (
	pingInterval = 100 * time.Millisecond
	// idlePingInterval applies after idlePings pings without a call, while all are answered.
	idlePingInterval = 400 * time.Millisecond
	idlePings        = 50
	// lateAfter and silentAfter are each extended by two round trips.
	lateAfter   = 300 * time.Millisecond
	silentAfter = 2500 * time.Millisecond

	// A ping holds when it was sent; its answer adds the wall clock. The padding
	// makes it long enough for a restarted hub to answer with a stateless reset.
	pingBytes = 48
	clockAt   = 8
)

var (
	errSilent = errors.New("it stopped answering pings")
	errExited = errors.New("its process has ended: nothing listens on its port")
	errMoved  = errors.New("it has moved to another address")
)

// ping returns when the connection should end.
func (s *session) ping() error {
	door := knocker{address: s.conn.RemoteAddr()}
	defer door.rest()
	// A link starts idle, since most never carry a call and a federation makes them all at once.
	for idle := idlePings; ; idle++ {
		if s.link.used.Swap(false) {
			idle = 0
		}
		ping := make([]byte, pingBytes)
		binary.BigEndian.PutUint64(ping, uint64(time.Since(s.started)))
		s.unanswered.Add(1)
		_ = s.conn.SendDatagram(ping) // A connection that has ended ends its lanes too.
		if !sleep.For(s.open, untilBeat(pingInterval)) {
			return nil
		}
		unanswered := time.Duration(s.unanswered.Load())
		if unanswered == 0 {
			door.rest()
		}
		switch overdue := unanswered*pingInterval - 2*s.link.RTT(); {
		case overdue > 0 && door.refused():
			return errExited
		case overdue >= silentAfter:
			return errSilent
		case overdue >= lateAfter && s.address != s.link.Address():
			return errMoved
		case overdue >= lateAfter:
			s.setLate(true)
		case unanswered == 0 && idle >= idlePings:
			sleep.For(s.open, untilBeat(idlePingInterval))
		}
	}
}

// untilBeat is how long until the clock is at a multiple of interval, passing over one that is too
// near for an answer. All links so wake the process together: a wake-up costs more than a ping.
func untilBeat(interval time.Duration) time.Duration {
	now := time.Now()
	return now.Add(pingInterval / 2).Truncate(interval).Add(interval).Sub(now)
}

func (s *session) setLate(late bool) {
	if s.late.Swap(late) != late {
		s.link.refresh(s)
	}
}

// readPongs closes admitted at the first answer. A handshake alone shows
// nothing, as TLS checks the dialler's certificate after the dialler has finished.
func (s *session) readPongs(admitted chan<- struct{}) {
	for first := true; ; {
		pong, err := s.conn.ReceiveDatagram(context.Background())
		if err != nil {
			return
		}
		if len(pong) != pingBytes {
			continue
		}
		trip := time.Since(s.started) - time.Duration(binary.BigEndian.Uint64(pong))
		s.link.measure(trip, time.Unix(0, int64(binary.BigEndian.Uint64(pong[clockAt:]))), first)
		s.unanswered.Store(0)
		s.setLate(false)
		if first {
			first = false
			close(admitted)
		}
	}
}

// measure takes in one round trip. One that a stall has stretched barely moves
// the average, and says nothing of the clock.
func (l *Link) measure(trip time.Duration, theirClock time.Time, first bool) {
	const smoothing = 8
	rtt := l.RTT()
	if first {
		rtt = trip
	}
	plausible := 2*rtt + time.Millisecond
	if trip <= plausible {
		l.offset.Store(int64(time.Until(theirClock) + trip/2))
	}
	l.rtt.Store(int64(rtt + (min(trip, plausible)-rtt)/smoothing))
}

// answerPings hangs up on a dialler that has fallen silent, which cancels its calls.
func answerPings(conn *quic.Conn) {
	const patience = idlePingInterval + pingInterval
	for silence := time.Duration(0); silence <= silentAfter; {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		ping, err := conn.ReceiveDatagram(ctx)
		cancel()
		switch {
		case conn.Context().Err() != nil:
			return
		case err != nil:
			silence += patience
		case len(ping) == pingBytes:
			silence = 0
			binary.BigEndian.PutUint64(ping[clockAt:], uint64(time.Now().UnixNano()))
			_ = conn.SendDatagram(ping) // The next receive sees the same failure.
		}
	}
	hangUp(conn, "no ping has come from the dialling hub")
}
