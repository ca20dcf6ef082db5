package registry

import (
	"iter"

	"github.com/agent-reach/reach/transport/wire"
)

// Recall is what other regions remember of this one, which may have forgotten it.
type Recall struct {
	// Epoch is the lowest that they would take a summary of.
	Epoch       uint64       `json:"epoch"`
	Revocations []Revocation `json:"revocations,omitempty"`
}

// Holder is an identity whose credentials a hub has seen.
type Holder struct {
	Name       string `json:"name"`
	Generation uint64 `json:"generation"`
}

// Restored returns the view that v becomes when saved is put back at a log
// index. Services and grants are saved's, and hubs are v's. Nobody who is
// revoked, banned or removed in either gets back in. An identity that only v knows stays
// listed without its grants, since its credentials go on working. admin, who
// restores, keeps that role unless revoked. Neither view is changed.
func (v *View) Restored(saved *View, index uint64, recall Recall, admin Holder) (*View, *wire.Error) {
	d := &draft{View: *saved, index: index}
	d.hubs = v.hubs
	d.renew(max(v.Epoch+1, recall.Epoch))
	for removal := range v.RemovedRegions() {
		if known := d.removed.get(removal.Region); known == nil || known.At < removal.At {
			if refusal := removal.apply(d); refusal != nil {
				return nil, refusal
			}
		}
	}
	for heed := range v.heeded {
		_ = heed.apply(d) // It names its region.
	}
	for known := range v.Identities("") {
		switch {
		case known.isVisitor() && known.Revoked:
			d.strip(new(*known))
		case known.isVisitor():
		case known.Revoked:
			d.revokeBelow(Revocation{known.Name, known.Generation})
		default:
			d.adopt(Holder{known.Name, known.Generation})
		}
	}
	for _, revocation := range recall.Revocations {
		d.revokeBelow(revocation)
	}
	if restorer := d.IdentityOrBlank(admin.Name); !restorer.isVisitor() {
		d.adopt(admin)
	}
	if restorer := d.IdentityOrBlank(admin.Name); !restorer.Revoked && admin.Generation >= restorer.Generation {
		if refusal := d.extend(&restorer, wire.Grants{Roles: []string{RoleAdmin}}); refusal != nil {
			return nil, refusal
		}
	}
	if d.keepAnAdmin(&Identity{Grants: wire.Grants{Roles: []string{RoleAdmin}}}) != nil {
		return nil, wire.Refuse(wire.Conflict, "the region would have no admin, as %s and those of the backup are revoked; "+
			"make one with `reach auth issue NAME --role admin`, and restore with its credentials", admin.Name)
	}
	return &d.View, nil
}

// renew starts a new life of the region, in which no earlier invite opens anything.
func (d *draft) renew(epoch uint64) {
	d.Epoch = max(d.Epoch+1, epoch)
	d.voidInvites(func(*Invite) bool { return true })
	d.touch(true)
}

// revokeBelow voids the credentials of one of this region's names, unless that is no news.
func (d *draft) revokeBelow(r Revocation) {
	if named := (Identity{Name: r.Name, Generation: r.Generation, Revoked: true}); !named.isVisitor() && r.Generation > d.Generation(r.Name) {
		d.strip(&named)
	}
}

// adopt lists the holder of credentials that the region issued and then forgot.
// Their generation shows that every earlier holder was revoked.
func (d *draft) adopt(h Holder) {
	d.revokeBelow(Revocation(h))
	if h.Generation == d.Generation(h.Name) && !d.Identity(h.Name).Active() {
		_ = (&Enrol{Name: h.Name}).apply(d) // It asks for no generation and no grant.
	}
}

// Forgot reports whether the holder of valid credentials of this region is not the one listed.
func (v *View) Forgot(h Holder) bool {
	generation := v.Generation(h.Name)
	return h.Generation > generation || h.Generation == generation && !v.Identity(h.Name).Active()
}

// Replace makes view, which [View.Restored] returned, the present one.
func (s *Store) Replace(view *View) {
	var names []string
	for _, services := range []iter.Seq[*Service]{s.View().Services(""), view.Services("")} {
		for service := range services {
			names = append(names, service.Name)
		}
	}
	s.publish(*view, names)
}

// Recover starts a new life of the region in which node is the only hub.
func (s *Store) Recover(index, epoch uint64, node string) {
	s.amend(index, func(d *draft) {
		d.renew(epoch)
		for hub := range d.Hubs() {
			if hub.Node != node {
				_ = (&Dismiss{hub.Node}).apply(d) // It never refuses.
			}
		}
	})
}

// Recall takes in what another region remembers. It returns the admin whom it
// has spared for being the last, if any.
func (s *Store) Recall(index uint64, recall Recall) (spared string) {
	s.amend(index, func(d *draft) {
		if recall.Epoch > d.Epoch {
			d.Epoch = recall.Epoch
			d.touch(true)
		}
		for _, r := range recall.Revocations {
			if r.Generation > d.Generation(r.Name) && d.keepAnAdmin(new(d.IdentityOrBlank(r.Name))) != nil {
				spared = r.Name
			} else {
				d.revokeBelow(r)
			}
		}
	})
	return spared
}

// Adopt lists a holder whom the region [View.Forgot], without grants. It
// refuses a later holder of the last admin's name.
func (s *Store) Adopt(index uint64, h Holder) (refusal *wire.Error) {
	s.amend(index, func(d *draft) {
		if h.Generation > d.Generation(h.Name) {
			refusal = d.keepAnAdmin(new(d.IdentityOrBlank(h.Name)))
		}
		if refusal == nil {
			d.adopt(h)
		}
	})
	return refusal
}

func (s *Store) amend(index uint64, change func(*draft)) {
	d := &draft{View: *s.View(), index: index}
	if change(d); d.Index == index {
		s.publish(d.View, d.changedServices)
	}
}
