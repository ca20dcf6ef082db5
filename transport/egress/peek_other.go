//go:build !unix

package egress

import "net"

func peeker(net.Conn) func() socketState { return cannotPeek }
