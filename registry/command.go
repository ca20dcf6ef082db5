package registry

import (
	"errors"
	"fmt"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

// format is the version of commands and snapshots.
const format = 1

// Command is one change. Exactly one field is set.
type Command struct {
	Announce   *Announce   `json:"announce,omitzero"`
	Dismiss    *Dismiss    `json:"dismiss,omitzero"`
	Register   *Register   `json:"register,omitzero"`
	Deregister *Deregister `json:"deregister,omitzero"`
	SetShift   *SetShift   `json:"set_shift,omitzero"`
	Enrol      *Enrol      `json:"enrol,omitzero"`
	Grant      *Grant      `json:"grant,omitzero"`
	AddInvite  *AddInvite  `json:"add_invite,omitzero"`
	Join       *Join       `json:"join,omitzero"`
	Revoke     *Revoke     `json:"revoke,omitzero"`
	Heed       *Heed       `json:"heed,omitzero"`
	// RemoveRegion is unknown to the first release.
	RemoveRegion *RemoveRegion `json:"remove_region,omitzero"`
}

// change is a command's effect. One that returns an error changes nothing.
type change interface {
	apply(d *draft) *wire.Error
}

func (c *Command) change() change {
	switch {
	case c.Announce != nil:
		return c.Announce
	case c.Dismiss != nil:
		return c.Dismiss
	case c.Register != nil:
		return c.Register
	case c.Deregister != nil:
		return c.Deregister
	case c.SetShift != nil:
		return c.SetShift
	case c.Enrol != nil:
		return c.Enrol
	case c.Grant != nil:
		return c.Grant
	case c.AddInvite != nil:
		return c.AddInvite
	case c.Join != nil:
		return c.Join
	case c.Revoke != nil:
		return c.Revoke
	case c.Heed != nil:
		return c.Heed
	case c.RemoveRegion != nil:
		return c.RemoveRegion
	default:
		return nil
	}
}

type storedCommand struct {
	Format int `json:"format"`
	Command
}

// Encode returns the command as it goes into the log.
func (c *Command) Encode() ([]byte, error) {
	return json.Marshal(storedCommand{format, *c})
}

func decodeCommand(encoded []byte) (change, error) {
	var stored storedCommand
	// A member that this release does not know may mean something. Passing over it would make hubs differ.
	err := json.Unmarshal(encoded, &stored, json.RejectUnknownMembers(true), checkedNames)
	if err == nil && (stored.Format != format || stored.change() == nil) {
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, fmt.Errorf("a registry command of format %d is not understood, so upgrade this hub: %w", stored.Format, err)
	}
	return stored.change(), nil
}

// Outcome reads what [Store.Apply] returned: nil, or the command's refusal.
func Outcome(result []byte) error {
	if len(result) == 0 {
		return nil
	}
	return wire.HubError(result)
}
