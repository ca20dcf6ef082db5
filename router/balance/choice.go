package balance

import (
	"hash/fnv"
	"math/rand/v2"
)

// sampled is how many ready instances of a version are compared. Among more,
// a random few find one that is nearly as idle.
const sampled = 8

// Choice finds the best instance among those offered to it.
type Choice struct {
	// Session, if set, sends all calls with that value to one instance.
	Session string
	// Tried lists the instances that this call has already failed on, once for each failure.
	Tried []*Instance
	// Any settles for the first instance that would do.
	Any bool

	best  *Instance
	score score
	// Wavering is set if an instance that would do is wavering.
	Wavering bool
}

// score orders instances: fewer earlier failures, then as [Instance.standing] says.
type score struct {
	failures int
	load     uint64
	place    uint64
}

func (s score) less(t score) bool {
	if s.failures != t.failures {
		return s.failures < t.failures
	}
	if s.load != t.load {
		return s.load < t.load
	}
	return s.place < t.place
}

// Offer considers the instances of one version, or only the one with this id
// unless that is empty. It reports whether the best so far is among them.
func (c *Choice) Offer(instances []*Instance, version, id string) (improved bool) {
	at, step, compared := 0, 1, 0
	if len(instances) > sampled && c.Session == "" {
		at, step = rand.IntN(len(instances)), stride(len(instances))
	}
	for n := 0; n < len(instances) && (compared < sampled || c.Session != ""); n++ {
		instance := instances[at]
		if at += step; at >= len(instances) {
			at -= len(instances)
		}
		if instance.Version != version || id != "" && instance.ID != id || !c.usable(instance) {
			continue
		}
		if c.Any {
			c.best = instance
			return true
		}
		compared++
		if s := c.rate(instance); c.best == nil || s.less(c.score) {
			c.best, c.score, improved = instance, s, true
		}
	}
	return improved
}

// stride returns a random step that visits each of n places once. Instances fail in runs,
// as those of one hub do, and steps of one would send a run's calls to the few that follow it.
func stride(n int) int {
	for {
		step := 1 + rand.IntN(n-1)
		divisor, rest := n, step
		for rest != 0 {
			divisor, rest = rest, divisor%rest
		}
		if divisor == 1 {
			return step
		}
	}
}

func (c *Choice) usable(instance *Instance) bool {
	switch instance.Provider.Condition() {
	case Gone:
		return false
	case Wavering:
		c.Wavering = true
		// A session waits for its instance rather than move at a hiccup.
		if c.Session == "" {
			return false
		}
	}
	_, passes := instance.breaker.check(false)
	return passes
}

func (c *Choice) rate(instance *Instance) score {
	var s score
	for _, tried := range c.Tried {
		if tried == instance {
			s.failures++
		}
	}
	if c.Session != "" {
		s.load = Rendezvous(c.Session, instance.ID)
	} else {
		s.load, s.place = instance.standing()
	}
	return s
}

// Best returns the best instance offered, or nil, and how often this call has failed on it.
func (c *Choice) Best() (instance *Instance, failures int) { return c.best, c.score.failures }

// Take begins an attempt on the best instance, which [Instance.Finish] must
// end. It reports false if another call has just used that instance's probe.
func (c *Choice) Take(d *Directory) bool {
	if _, passes := c.best.breaker.check(true); !passes {
		return false
	}
	c.best.busy.Add(1)
	c.best.lastPick.Store(d.picks.Add(1))
	return true
}

// Rendezvous ranks an instance for a session alike on every hub, so that only
// the sessions of an instance that leaves have to move.
func Rendezvous(session, instance string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(instance))
	_, _ = hash.Write([]byte(session))
	// FNV alone mixes its last bytes poorly.
	return rand.NewPCG(hash.Sum64(), hash.Sum64()).Uint64()
}
