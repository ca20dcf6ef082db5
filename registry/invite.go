package registry

import (
	"iter"

	"github.com/agent-reach/reach/transport/wire"
)

const maxInvites = 4096

// Invite lets one machine enrol itself. Times are Unix milliseconds.
type Invite struct {
	// Hash is that of the code's secret, which is never stored.
	Hash string `json:"hash"`
	Name string `json:"name"`
	wire.Grants
	// By is the admin who made it.
	By      string `json:"by"`
	Expires int64  `json:"expires"`
}

// Invite returns the invite with that hash if it is open at now, or nil.
func (v *View) Invite(hash string, now int64) *Invite {
	if invite := v.invites.get(hash); invite != nil && now < invite.Expires {
		return invite
	}
	return nil
}

// Invites yields the unused invites. Some may have expired.
func (v *View) Invites() iter.Seq[*Invite] { return v.invites.values("") }

func (d *draft) voidInvites(void func(*Invite) bool) (found bool) {
	for invite := range d.Invites() {
		if void(invite) {
			d.invites, found = d.invites.without(invite.Hash), true
			d.touch(false)
		}
	}
	return found
}

// AddInvite stores an invite, and forgets those that have expired.
type AddInvite struct {
	Invite Invite `json:"invite"`
	// Now comes from the proposer's clock.
	Now int64 `json:"now"`
}

func (a *AddInvite) apply(d *draft) *wire.Error {
	if refusal := d.refuseRevoked(a.Invite.By); refusal != nil {
		return refusal
	}
	d.voidInvites(func(i *Invite) bool { return i.Expires <= a.Now })
	if d.invites.len() >= maxInvites {
		return wire.Refuse(wire.TooLarge, "%d invites are open already; let some be used or expire", maxInvites)
	}
	d.invites = d.invites.with(a.Invite.Hash, &a.Invite)
	d.touch(false)
	return nil
}

// Join spends an invite and enrols its name.
type Join struct {
	Hash string `json:"hash"`
	// Generation is as in [Enrol].
	Generation uint64 `json:"generation"`
	// Now comes from the proposer's clock.
	Now int64 `json:"now"`
}

// NoInvite is the answer to a code that opens nothing. It does not tell why.
func NoInvite() *wire.Error {
	return wire.Refuse(wire.Unauthenticated, "this invite has been used, has expired or was voided; ask an admin for a new one")
}

func (j *Join) apply(d *draft) *wire.Error {
	invite := d.Invite(j.Hash, j.Now)
	if invite == nil {
		return NoInvite()
	}
	d.invites = d.invites.without(j.Hash)
	return (&Enrol{Name: invite.Name, Grants: invite.Grants, Generation: j.Generation}).apply(d)
}
