package router

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// maxRetries caps what a caller may ask for.
	maxRetries = 10
	// maxRefusals is how often a call that did not run is sent, over all instances.
	maxRefusals = 10
	// maxRefusalsEach is how often it is sent to any one of them.
	maxRefusalsEach = 3
	firstBackoff    = 25 * time.Millisecond
	// maxBackoff is the longest Retry-After that the hub waits out for the caller.
	maxBackoff = 2 * time.Second

	// patience is how long a call waits for a wavering hop. It outlasts the
	// time in which a silent hub is given up.
	patience  = 3500 * time.Millisecond
	pollPause = 10 * time.Millisecond
)

// outcomeOf says what an attempt shows about its instance.
func outcomeOf(err *wire.Error, shortened bool) balance.Outcome {
	switch {
	case err == nil || err.Reason == wire.AgentError:
		return balance.Healthy
	case err.Reason == wire.AllAgentsFailed && err.Status != http.StatusServiceUnavailable,
		err.Reason == wire.Timeout && err.Executed != wire.No && !shortened:
		return balance.Faulty
	default:
		return balance.Inconclusive
	}
}

// mayRepeat counts an attempt that may have run, and reports whether another is allowed.
func (f *flight) mayRepeat(t *target) bool {
	allowed := 0
	if f.call.Retry != nil {
		allowed = min(*f.call.Retry, maxRetries)
	} else if t.Idempotent {
		allowed = 1
	}
	f.repeats++
	return f.repeats <= allowed
}

// retries is one call's history of failed attempts in this region.
type retries struct {
	// failedOn has an entry for each failure; ranOn only for those that may have run.
	failedOn, ranOn []*balance.Instance
	// barred are those that the hub has no grant or credential to reach, which no pause mends.
	barred []*balance.Instance
	last   *wire.Error
	// backedOff is set once the pause before a repeat on the same instance is over.
	backedOff bool
	waiting   time.Time
}

// before says how long to pause before choosing again, or why to give up. With
// neither, the attempt on instance goes ahead.
func (r *retries) before(f *flight, instance *balance.Instance, failures int, wavering bool) (time.Duration, *wire.Error) {
	declined := r.last != nil && r.last.Declined
	switch {
	case instance == nil && (wavering || declined), instance != nil && failures > 0 && declined && !r.backedOff:
		r.backedOff = true
		if r.stillPatient(f) {
			return pollPause, nil
		}
		return 0, r.giveUp(f)
	case instance == nil, slices.Contains(r.barred, instance):
		return 0, r.giveUp(f)
	case failures == 0 || r.backedOff:
		return 0, nil
	case failures >= maxRefusalsEach || count(r.ranOn, instance) > 1:
		return 0, r.giveUp(f)
	}
	pause := max(firstBackoff<<(failures-1), time.Duration(r.last.RetryAfterMS)*time.Millisecond)
	if timeout, _ := f.timeout(f.target); pause > min(maxBackoff, timeout) {
		return 0, r.giveUp(f)
	}
	r.backedOff = true
	return pause + rand.N(firstBackoff), nil
}

// after notes a failed attempt, and reports whether another may follow.
func (r *retries) after(f *flight, instance *balance.Instance, err *wire.Error) bool {
	r.last, r.backedOff = err, false
	switch {
	case err.Declined:
		// Nothing was sent, so this is a wait for the way to clear, not an attempt.
		if !slices.Contains(r.failedOn, instance) {
			r.failedOn = append(r.failedOn, instance)
		}
		return true
	case err.Executed == wire.No && err.Reason == wire.PermissionDenied:
		r.failedOn, r.barred = append(r.failedOn, instance), append(r.barred, instance)
		return len(r.failedOn) < maxRefusals
	case err.Executed == wire.No:
		r.failedOn = append(r.failedOn, instance)
		return isTransient(err) && len(r.failedOn) < maxRefusals
	case err.Executed == wire.Unknown && (err.Reason == wire.Timeout || err.Reason == wire.AllAgentsFailed):
		r.failedOn, r.ranOn = append(r.failedOn, instance), append(r.ranOn, instance)
		return f.mayRepeat(f.target) && f.ticket == nil
	default:
		return false
	}
}

// isTransient reports whether a provider's refusal may not last. The hub's
// own overloaded has already cost the call its whole timeout.
func isTransient(err *wire.Error) bool {
	return err.Reason == wire.AllAgentsFailed || err.Reason == wire.RateLimited || err.Reason == wire.Overloaded && err.Status != 0
}

func (r *retries) stillPatient(f *flight) bool {
	if r.waiting.IsZero() {
		r.waiting = time.Now()
	}
	timeout, _ := f.timeout(f.target)
	return time.Since(r.waiting) < min(patience, timeout)
}

func (r *retries) giveUp(f *flight) *wire.Error {
	if r.last != nil && !r.last.Declined {
		return r.last
	}
	return wire.Refuse(wire.NoAvailableAgent, "no instance of %s can take calls in region %s; start one, or see `reach registry list`",
		f.target.definition.Service, f.Region)
}

func count(instances []*balance.Instance, instance *balance.Instance) (n int) {
	for _, i := range instances {
		if i == instance {
			n++
		}
	}
	return n
}
