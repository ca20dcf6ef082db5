package api

import (
	"crypto/rand"
	"strconv"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// client is the process behind a connection, as far as it has said.
type client struct {
	id string
	// fence counts its connections.
	fence uint64
	// moves is set if it understands being asked to leave.
	moves bool
}

func parseClient(header string) client {
	id, number, _ := strings.Cut(header, ".")
	fence, err := strconv.ParseUint(number, 10, 64)
	if err != nil || id == "" || len(id) > wire.MaxIDBytes {
		return client{}
	}
	return client{id: id, fence: fence, moves: true}
}

func anonymousClient() client { return client{id: rand.Text()} }
