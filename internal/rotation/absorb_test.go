package rotation

import (
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestARestoreNeverTakesARotationBack(t *testing.T) {
	begun, finished := plan{Phase: wire.CATrusting, From: "a", To: "b"}, plan{Phase: wire.CAFinished, From: "a", To: "b"}
	next := plan{Phase: wire.CATrusting, From: "b", To: "c"}
	for name, c := range map[string]struct {
		running, saved, want plan
		trusted              []string
	}{
		"begun since":                  {running: begun, want: begun},
		"finished since":               {running: finished, saved: begun, want: finished},
		"another begun since":          {running: next, saved: finished, want: next},
		"the backup is further":        {running: finished, saved: next, trusted: []string{"b"}, want: next},
		"empty region, under way":      {saved: begun, trusted: []string{"a", "b"}, want: begun},
		"empty region, keys have gone": {saved: begun, trusted: []string{"b"}, want: finished},
	} {
		m := &Machine{plan: c.running, moved: map[string]bool{}}
		m.Absorb(&Machine{plan: c.saved}, c.trusted)
		if got := m.current(); got.To != c.want.To || got.Phase != c.want.Phase {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
