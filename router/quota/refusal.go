package quota

import (
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

func exceeded(caller *wire.Caller, a *wire.Allowance, wait time.Duration) *wire.Error {
	wait = (wait + time.Millisecond - 1).Truncate(time.Millisecond)
	shown := wait
	if wait > time.Second {
		shown = (wait + time.Second - 1).Truncate(time.Second)
	}
	limit := "quota"
	if a.Exceeded == wire.RateLimited {
		limit = "rate limit"
	}
	refusal := wire.Refuse(a.Exceeded, "%s has reached the %s of rule %q, %d per %s; retry in %s",
		caller.String(), limit, a.Rule, a.Count, periodName(a.Per), shown)
	refusal.Rule, refusal.RetryAfterMS = a.Rule, wait.Milliseconds()
	return refusal
}

func periodName(period time.Duration) string {
	switch period {
	case time.Second:
		return "second"
	case time.Minute:
		return "minute"
	case time.Hour:
		return "hour"
	case 24 * time.Hour:
		return "day"
	}
	return period.String()
}

func tooManyCounters() *wire.Error {
	refusal := wire.Refuse(wire.Overloaded, "this hub counts %d pairs of caller and quota, which is its limit; retry in %s", maxCounters, idleLife)
	refusal.RetryAfterMS = idleLife.Milliseconds()
	return refusal
}
