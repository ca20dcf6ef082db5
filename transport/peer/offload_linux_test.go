package peer

import (
	"bytes"
	"crypto/rand"
	"net"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

func TestTrainsAreCutIntoThePacketsThatWereSent(t *testing.T) {
	const size = 1200
	receiver, sender := listenUDP(t), listenUDP(t)
	reader, ok := withOffload(receiver).(*trainReader)
	if !ok { // The kernel has no offload, and quic-go reads the socket itself.
		reader = newTrainReader(receiver)
	}
	raw, err := sender.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { err = unix.SetsockoptInt(int(fd), unix.IPPROTO_UDP, unix.UDP_SEGMENT, size) })
	}
	if err != nil {
		t.Fatal(err)
	}
	var sent [][]byte
	for _, length := range []int{11*size + 7, 1, 0, 2 * size, size, size + 1} {
		train := make([]byte, length)
		rand.Read(train)
		if _, err := sender.WriteTo(train, receiver.LocalAddr()); err != nil {
			t.Fatal(err)
		}
		if sent = slices.AppendSeq(sent, slices.Chunk(train, size)); length == 0 {
			sent = append(sent, train)
		}
	}

	_ = receiver.SetReadDeadline(time.Now().Add(10 * time.Second))
	packets := make([]ipv4.Message, 5)
	for i := range packets {
		packets[i].Buffers = [][]byte{make([]byte, 2*size)}
	}
	for len(sent) > 0 {
		count, err := reader.ReadBatch(packets, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, packet := range packets[:count] {
			if !bytes.Equal(packet.Buffers[0][:packet.N], sent[0]) || packet.Addr.String() != sender.LocalAddr().String() {
				t.Fatalf("got %d bytes from %s, want the next packet, of %d from %s", packet.N, packet.Addr, len(sent[0]), sender.LocalAddr())
			}
			sent = sent[1:]
		}
	}
}

func listenUDP(t *testing.T) *net.UDPConn {
	t.Helper()
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
