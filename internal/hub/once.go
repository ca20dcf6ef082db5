package hub

import (
	"context"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/api"
	"github.com/agent-reach/reach/router/once"
)

func (h *Hub) startOnce() (err error) {
	p, machine := &h.parts, once.NewMachine()
	if p.OnceHome, err = once.NewHome(p.Region, machine, h.addMachine(once.Name, machine), p.Keys); err != nil {
		return err
	}
	p.Once = once.NewLedger(p.Region, onceHomes{p}, p.Logger)
	h.onStop(p.Once.Close)
	h.duties = append(h.duties, p.OnceHome.KeepTime)
	h.metrics.Gauge("once_keys", "Idempotency keys held for this region's identities.", func() float64 {
		keys, _ := machine.Size()
		return float64(keys)
	})
	h.metrics.Gauge("once_bytes", "Bytes of the outcomes kept for those keys.", func() float64 {
		_, bytes := machine.Size()
		return float64(bytes)
	})
	return nil
}

// onceHomes carries a question to the caller's home region.
type onceHomes struct{ parts *api.Parts }

func (o onceHomes) Ask(ctx context.Context, q *once.Question) (once.Answer, error) {
	if q.Caller.Region == o.parts.Region {
		return o.parts.OnceHome.Ask(ctx, q)
	}
	return federation.Ask[once.Answer](ctx, o.parts.Federation, q.Caller.Region, once.Method, q)
}
