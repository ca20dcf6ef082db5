package backup

import (
	"context"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/wire"
)

// Recover makes a stopped hub the whole of its region: see [cluster.Recover].
// member describes the hub, and needs no machines.
func Recover(ctx context.Context, member cluster.Config, keys *identity.Keyring) (wire.Recovered, error) {
	region := keys.Self().Region
	member.Machines = blankMachines(region)
	state := StateOf(member.Machines)
	machine := NewMachine(region, state, Key(keys))
	member.Machines[Name] = machine

	var voided wire.Voided
	recovery, err := cluster.Recover(ctx, member, func(index uint64) {
		for range state.Registry.View().Invites() {
			voided.Invites++
		}
		voided.Approvals = state.Approvals.Size()
		state.Approvals.Void()
		state.Registry.Recover(index, uint64(time.Now().UnixMilli()), member.ID)
		machine.memory, machine.file = memory{Forgetful: true}, nil
	})
	if err != nil {
		return wire.Recovered{}, err
	}
	view := state.Registry.View()
	return wire.Recovered{
		Region: region, Node: member.ID, Index: recovery.Index, LastWrite: recovery.Written.UTC(), Epoch: view.Epoch,
		Services: view.ServiceCount(), Voided: voided, Dropped: recovery.Dropped, Kept: recovery.Kept,
	}, nil
}
