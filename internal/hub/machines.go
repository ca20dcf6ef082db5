package hub

import (
	"context"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/catalog"
)

// machineLog writes to one state machine. It can be handed out before the
// cluster starts, and its errors are fit for clients.
type machineLog struct {
	hub     *Hub
	machine string
}

// addMachine has the region replicate machine, and returns the way to write to it.
func (h *Hub) addMachine(name string, machine cluster.StateMachine) machineLog {
	h.machines[name] = machine
	return machineLog{h, name}
}

// Propose returns once every healthy hub has applied command.
func (l machineLog) Propose(ctx context.Context, command []byte) ([]byte, error) {
	return explained(l.hub.parts.Cluster.Propose(ctx, l.machine, command))
}

// Commit returns once command is durable and the leader has applied it.
func (l machineLog) Commit(ctx context.Context, command []byte) ([]byte, error) {
	return explained(l.hub.parts.Cluster.Commit(ctx, l.machine, command))
}

func explained(result []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, catalog.WriteError(err)
	}
	return result, nil
}
