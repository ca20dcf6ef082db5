package registry

import "sync/atomic"

// Store is the state machine. One goroutine applies and restores; any reads.
type Store struct {
	view      atomic.Pointer[View]
	observers []func(Change)
}

// Change is the step from one view to the next.
type Change struct {
	Before, After *View
	// Services names those that were added, changed or removed.
	Services []string
}

// HubsChanged reports whether the region's hubs may differ.
func (c Change) HubsChanged() bool { return c.Before.hubs != c.After.hubs }

// IdentitiesChanged reports whether any identity may differ.
func (c Change) IdentitiesChanged() bool { return c.Before.identities != c.After.identities }

// RevocationsChanged reports whether any credentials may have lost their worth.
func (c Change) RevocationsChanged() bool {
	return c.Before.revocations != c.After.revocations || c.Before.banned != c.After.banned
}

// draft is the next view while a command works on it.
type draft struct {
	View
	index           uint64
	changedServices []string
}

// touch notes a change, and whether other regions must hear of it.
func (d *draft) touch(summary bool) {
	d.Index = d.index
	if summary {
		d.SummaryIndex = d.index
	}
}

// NewStore returns an empty registry.
func NewStore() *Store {
	s := new(Store)
	s.view.Store(new(View))
	return s
}

// View returns the current view, at the cost of one atomic load.
func (s *Store) View() *View { return s.view.Load() }

// Observe has observer called with each change, before the write is
// acknowledged. It must not block. Add observers before the first Apply.
func (s *Store) Observe(observer func(Change)) { s.observers = append(s.observers, observer) }

// Apply runs the command at this log index. Its result is for [Outcome]. An
// error means that the command is not understood and the hub must stop.
func (s *Store) Apply(index uint64, command []byte) ([]byte, error) {
	change, err := decodeCommand(command)
	if err != nil {
		return nil, err
	}
	d := &draft{View: *s.View(), index: index}
	if refusal := change.apply(d); refusal != nil {
		return refusal.Append(nil), nil
	}
	if d.Index == index {
		s.publish(d.View, d.changedServices)
	}
	return nil, nil
}

func (s *Store) publish(view View, services []string) {
	view.hashed = &hashMemo{of: &view}
	change := Change{Before: s.view.Swap(&view), After: &view, Services: services}
	for _, observer := range s.observers {
		observer(change)
	}
}
