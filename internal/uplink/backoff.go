package uplink

import (
	"math/rand/v2"
	"time"
)

const maxBackoff = time.Minute

// backoff is the next of a series of pauses that double.
type backoff time.Duration

// next returns a pause, cut by up to a quarter so that clients spread out.
func (b *backoff) next() time.Duration {
	step := time.Duration(*b)
	*b = backoff(max(step, min(2*step, maxBackoff)))
	return step - rand.N(step/4+1)
}
