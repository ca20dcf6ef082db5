package gossip

import (
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/hashicorp/memberlist"
)

// maxLabelHeader is a type byte, a length byte and the longest label.
const maxLabelHeader = 2 + memberlist.LabelMaxSize

// stream is a connection that is closed when its node stops.
type stream struct {
	net.Conn
	owner   *transport
	release func() bool
}

func (s *stream) Close() error {
	s.release()
	return s.Conn.Close()
}

// inbound watches the label go by. Memberlist refuses a wrong one itself, but
// says so only in the text of its log.
type inbound struct {
	stream
	head    []byte
	checked bool
}

func (s *inbound) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if s.checked || n == 0 {
		return n, err
	}
	s.head = append(s.head, p[:min(n, maxLabelHeader)]...)
	_, label, incomplete := memberlist.RemoveLabelHeaderFromPacket(s.head)
	s.checked = incomplete == nil || len(s.head) >= maxLabelHeader
	if label != "" && label != s.owner.label {
		host, _, _ := net.SplitHostPort(s.RemoteAddr().String())
		s.owner.log.warn(host, "refused a hub of another federation; check its federation name, gossip key and seeds",
			"from", host, "theirs", label, "ours", s.owner.label)
	}
	return n, err
}

// outbound reports a peer that hangs up without a word, which is all that a
// refusal looks like from this side.
type outbound struct {
	stream
	answered bool
}

func (s *outbound) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.answered = s.answered || n > 0
	if !s.answered && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		addr := s.RemoteAddr().String()
		s.owner.log.warn(addr, "a gossip peer refused this hub; it is stopping or belongs to another federation", "peer", addr)
	}
	return n, err
}
