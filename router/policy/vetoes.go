package policy

// Vetoes reports whether [Policy.Veto] would deny the caller whatever its payload and hints.
func (p *Policy) Vetoes(r *Request) bool {
	var t tally
	p.count(r, &t, nil, true)
	return t.deny != nil
}
