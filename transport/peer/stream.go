package peer

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/quic-go/quic-go"
)

// A connection's first streams are its lanes, which last as long as it does.
// Small calls all share one, where their writes coalesce and nothing long delays them.
const (
	requestLane = iota
	smallLane
	mediumLane
	laneCount
)

const (
	prefixBytes = 4
	bufferBytes = 32 << 10
	startBytes  = 4 << 10
	// linger is how long a closing end waits to hear that its last bytes were read.
	linger = time.Second
)

// stream is JSON-RPC on one QUIC stream.
type stream struct {
	*rpc.Conn
	framer *framer
}

func newStream(conn *quic.Conn, raw *quic.Stream, service rpc.Service) stream {
	service.Limits, service.Backlog, service.Attachments = wire.TrustedLimits(), 0, attaches(conn)
	f := &framer{
		raw:    raw,
		limit:  service.Limits.MessageBytes,
		reader: bufio.NewReaderSize(raw, bufferBytes),
		writer: bufio.NewWriterSize(raw, bufferBytes),
	}
	return stream{Conn: rpc.New(f, service), framer: f}
}

// run serves the stream until either end closes it, which this one does when ctx ends.
func (s stream) run(ctx context.Context) {
	defer context.AfterFunc(ctx, s.Close)()
	_ = s.Run() // Those who wait for an answer are told why.
	s.framer.finish()
}

// framer puts its length before each message. An empty message only announces the stream.
type framer struct {
	raw       *quic.Stream
	limit     int
	reader    *bufio.Reader
	writer    *bufio.Writer
	closeOnce sync.Once
}

func (f *framer) ReadFrame() ([]byte, error) {
	var length int64
	for length == 0 {
		prefix, err := f.reader.Peek(prefixBytes)
		if err != nil {
			return nil, err
		}
		length = int64(binary.BigEndian.Uint32(prefix))
		_, _ = f.reader.Discard(prefixBytes) // They are buffered.
	}
	if length <= int64(f.limit) {
		return f.read(length)
	}
	start, err := f.read(min(length, startBytes))
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, f.reader, length-int64(len(start))); err != nil {
		return nil, err
	}
	return nil, &rpc.Oversized{Start: start}
}

func (f *framer) read(length int64) ([]byte, error) {
	message := make([]byte, length)
	_, err := io.ReadFull(f.reader, message)
	return message, err
}

func (f *framer) WriteFrames(frames [][]byte) error {
	for _, frame := range frames {
		// A bufio.Writer keeps its error for Flush.
		_, _ = f.writer.Write(binary.BigEndian.AppendUint32(f.writer.AvailableBuffer(), uint32(len(frame))))
		_, _ = f.writer.Write(frame)
	}
	return f.writer.Flush()
}

// Close only unblocks the reader and the writer, leaving sent bytes on their way.
func (f *framer) Close() error {
	f.closeOnce.Do(func() { _ = f.raw.SetDeadline(time.Now()) })
	return nil
}

// finish frees the stream's slot, which needs both directions ended. The other
// end closes its own once it has read everything, so this also confirms delivery.
func (f *framer) finish() {
	_ = f.raw.Close()
	_ = f.raw.SetReadDeadline(time.Now().Add(linger))
	if _, err := io.Copy(io.Discard, f.raw); err != nil {
		f.raw.CancelRead(0)
		f.raw.CancelWrite(0)
	}
}
