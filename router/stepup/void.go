package stepup

// Void drops every approval. The TOTP secrets stay.
func (l *Ledger) Void() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state.Entries, l.size = map[string][]*entry{}, 0
}

// Size is the number of approvals in any state, those that have just expired included.
func (l *Ledger) Size() int {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.size
}

// AbsorbFactors adds the TOTP secrets of a backup. One that l holds stays, so
// that neither a replaced secret nor a used code works again.
func (l *Ledger) AbsorbFactors(saved *Ledger) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for approver, f := range saved.state.Factors { // Any order gives the same state.
		if held, ok := l.state.Factors[approver]; !ok || held.Generation < f.Generation {
			l.state.Factors[approver] = f
		}
	}
}
