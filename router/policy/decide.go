package policy

import "cmp"

// candidateRoom is how many rules a call can come near before deciding allocates.
const candidateRoom = 32

// tally is what one policy's matching rules say. Each rule is the first of its kind.
type tally struct {
	deny, approve, allow *rule
	// hold asks for approval of a call that something else lets in.
	hold                  *rule
	matched, mfa, riskOff bool
}

// Decide answers a request in the region that owns the service. acl and own are the service's, and may be nil.
func (p *Policy) Decide(r *Request, acl *ACL, own *Policy, d *Decision) {
	d.reset()
	p.decide(r, acl, own, d, false)
}

// MayAllow reports whether some payload, hint or approval could let the caller
// in. It reads only the caller and what the catalog says of the operation.
func (p *Policy) MayAllow(r *Request, acl *ACL, own *Policy) bool {
	var d Decision
	p.decide(r, acl, own, &d, true)
	return d.Effect != Deny
}

// Veto answers a request in the caller's region, where only a matching deny counts.
func (p *Policy) Veto(r *Request, d *Decision) {
	d.reset()
	d.Effect = Allow
	if p == nil {
		return
	}
	var room [candidateRoom]int32
	for _, i := range p.byCall.candidates(r, room[:0]) {
		if rule := p.rules[i]; rule.effect == Deny && rule.test(r, false) != fails {
			if d.Matched = append(d.Matched, rule.name); d.Effect != Deny {
				d.by(Deny, rule)
			}
		}
	}
}

func (d *Decision) reset() { *d = Decision{Matched: d.Matched[:0], Allowances: d.Allowances[:0]} }

func (d *Decision) by(effect Effect, r *rule) { d.Effect, d.Rule, d.Reason = effect, r.name, r.reason }

func (p *Policy) decide(r *Request, acl *ACL, own *Policy, d *Decision, listing bool) {
	if own != nil && own.service != r.Service {
		own = nil
	}
	var operator, provider tally
	p.count(r, &operator, d, listing)
	own.count(r, &provider, d, listing)

	switch {
	case operator.deny != nil || provider.deny != nil:
		d.by(Deny, cmp.Or(operator.deny, provider.deny))
	case acl != nil && !acl.Lists(r.Caller):
		d.Effect, d.Rule = Deny, ACLRule
	case operator.approve != nil:
		d.by(Approve, operator.approve)
	case operator.allow != nil:
		d.by(Allow, operator.allow)
	case p.withholds(r, d):
		// Where an operator's allow has conditions, the provider cannot offer easier ones.
	case provider.approve != nil:
		d.by(Approve, provider.approve)
	case provider.allow != nil:
		d.by(Allow, provider.allow)
	case own.withholds(r, d):
	case acl != nil:
		d.Effect, d.Rule = Allow, ACLRule
	case p.defaults(Deny) || own.defaults(Deny) || !p.defaults(Allow) && !own.defaults(Allow):
		d.Effect, d.Rule = Deny, DefaultRule
	default:
		d.Effect, d.Rule = Allow, DefaultRule
	}
	if d.Effect == Deny {
		return
	}
	if hold := cmp.Or(operator.hold, provider.hold); hold != nil && d.Effect == Allow {
		d.by(Approve, hold)
	}
	d.MFA = operator.mfa || provider.mfa
	d.RiskOff = operator.riskOff || provider.riskOff && !operator.matched
}

func (p *Policy) defaults(effect Effect) bool { return p != nil && p.fallback == effect }

// count tallies the rules that match, and unless listing records them in d.
func (p *Policy) count(r *Request, t *tally, d *Decision, listing bool) {
	if p == nil {
		return
	}
	index := &p.byCall
	if listing {
		index = &p.bySubject
	}
	var room [candidateRoom]int32
	for _, i := range index.candidates(r, room[:0]) {
		rule := p.rules[i]
		if t.add(rule, rule.test(r, listing)) && !listing {
			d.Matched = append(d.Matched, rule.name)
			d.Allowances = append(d.Allowances, rule.allowances...)
		}
	}
}

// add counts a rule, and reports whether it matches. Doubt never works in the caller's favour.
func (t *tally) add(r *rule, result outcome) bool {
	sure := result&^open == holds
	switch {
	case result == fails, r.effect == Deny && result&open != 0, r.effect == Allow && !sure && !r.mfa:
		return false
	case r.effect == Deny:
		t.deny = cmp.Or(t.deny, r)
	case r.effect == Approve && result&foreign == 0:
		t.approve = cmp.Or(t.approve, r)
	case r.effect == Allow && sure:
		t.allow = cmp.Or(t.allow, r)
	}
	if r.effect == Approve || r.mfa {
		t.hold = cmp.Or(t.hold, r)
	}
	t.matched, t.mfa, t.riskOff = true, t.mfa || r.mfa, t.riskOff || r.riskOff && sure
	return true
}

// withholds denies a call that no allow matched if one speaks of its caller and operation.
func (p *Policy) withholds(r *Request, d *Decision) bool {
	if p == nil {
		return false
	}
	var room [candidateRoom]int32
	for _, i := range p.bySubject.candidates(r, room[:0]) {
		if rule := p.rules[i]; rule.effect == Allow && rule.speaksOf(r) {
			d.Effect, d.Rule, d.Reason = Deny, DefaultRule, rule.unmet
			return true
		}
	}
	return false
}
