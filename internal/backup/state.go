// Package backup saves a region's replicated state, puts it back, and revives a
// region from one hub's data.
//
// A restore is a merge, since some things must never go back: revocations,
// spent once keys, TOTP codes and the CA. So the file travels through the log
// in parts, and one last command has every hub merge it into all the state
// machines at the same index, where no other write can come between.
package backup

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/rotation"
	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/internal/secrets"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/once"
	"github.com/agent-reach/reach/router/stepup"
)

// State is all that a region replicates.
type State struct {
	Registry  *registry.Store
	Rules     *rulebook.Book
	Secrets   *secrets.Store
	Approvals *stepup.Ledger
	Once      *once.Machine
	Rotation  *rotation.Machine
}

// StateOf picks the state out of a hub's machines.
func StateOf(machines map[string]cluster.StateMachine) State {
	return State{
		Registry: machines[catalog.Machine].(*registry.Store), Rules: machines[rulebook.Machine].(*rulebook.Book),
		Secrets: machines[secrets.Machine].(*secrets.Store), Approvals: machines[stepup.Name].(*stepup.Ledger),
		Once: machines[once.Name].(*once.Machine), Rotation: machines[rotation.Name].(*rotation.Machine),
	}
}

// blankMachines serve no calls, and can open no secret.
func blankMachines(region string) map[string]cluster.StateMachine {
	sealed, _ := secrets.NewStore(make([]byte, 32)) // It fails only for a key of another length.
	return map[string]cluster.StateMachine{
		catalog.Machine: registry.NewStore(), rulebook.Machine: rulebook.New(region), secrets.Machine: sealed,
		stepup.Name: stepup.NewLedger(), once.Name: once.NewMachine(), rotation.Name: new(rotation.Machine),
	}
}

// Load returns the state that the sections of a region's backup hold.
func Load(region string, sections map[string][]byte) (State, error) {
	machines := blankMachines(region)
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		machine, known := machines[name]
		if !known {
			return State{}, fmt.Errorf("the backup holds %.64q, which this release does not know; upgrade the hubs", name)
		}
		if err := machine.Restore(bytes.NewReader(sections[name])); err != nil {
			return State{}, err
		}
	}
	return StateOf(machines), nil
}
