package peer

import (
	"encoding/binary"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

const (
	// A train is a run of packets from one sender, which the kernel delivers as one.
	trainsPerRead = 4
	trainBytes    = 64 << 10
	controlBytes  = 128
)

// withOffload has the kernel keep trains of packets together (UDP_GRO), as
// quic-go does only for those that it sends.
func withOffload(conn *net.UDPConn) net.PacketConn {
	raw, err := conn.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.IPPROTO_UDP, unix.UDP_GRO, 1) })
	}
	if err != nil {
		return conn
	}
	return newTrainReader(conn)
}

// trainReader cuts trains into packets. It embeds the concrete socket, whose other methods quic-go looks for.
type trainReader struct {
	*net.UDPConn
	kernel *ipv4.PacketConn
	trains [trainsPerRead]ipv4.Message
	// unread is what is left of trains, and offset how much of its first has been read.
	unread []ipv4.Message
	offset int
}

func newTrainReader(conn *net.UDPConn) *trainReader {
	r := &trainReader{UDPConn: conn, kernel: ipv4.NewPacketConn(conn)}
	for i := range r.trains {
		r.trains[i] = ipv4.Message{Buffers: [][]byte{make([]byte, trainBytes)}, OOB: make([]byte, controlBytes)}
	}
	return r
}

// ReadBatch is what quic-go reads through, from one goroutine.
func (r *trainReader) ReadBatch(packets []ipv4.Message, flags int) (count int, err error) {
	if len(r.unread) == 0 {
		received, err := r.kernel.ReadBatch(r.trains[:], flags)
		if err != nil {
			return 0, err
		}
		r.unread = r.trains[:received]
	}
	for ; count < len(packets) && len(r.unread) > 0; count++ {
		train, packet := &r.unread[0], &packets[count]
		end := min(r.offset+packetBytes(train), train.N)
		packet.N = copy(packet.Buffers[0], train.Buffers[0][r.offset:end])
		packet.NN = copy(packet.OOB, train.OOB[:train.NN])
		packet.Addr = train.Addr
		if r.offset = end; end == train.N {
			r.unread, r.offset = r.unread[1:], 0
		}
	}
	return count, nil
}

// packetBytes is the size of each packet of a train but its last.
func packetBytes(train *ipv4.Message) int {
	for control := train.OOB[:train.NN]; len(control) > 0; {
		header, body, rest, err := unix.ParseOneSocketControlMessage(control)
		if err != nil {
			break
		}
		if header.Level == unix.IPPROTO_UDP && header.Type == unix.UDP_GRO && len(body) == 4 {
			return int(binary.NativeEndian.Uint32(body))
		}
		control = rest
	}
	return train.N
}
