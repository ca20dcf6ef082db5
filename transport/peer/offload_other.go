//go:build !linux

package peer

import "net"

func withOffload(conn *net.UDPConn) net.PacketConn { return conn }
