package stepup

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-reach/reach/transport/wire"
)

// modelled is an approval as the manual describes it.
type modelled struct {
	id      string
	state   wire.ApprovalState
	mfa     bool
	expires time.Time
}

// model holds the ledger to the manual, for two callers and two payloads.
type model struct {
	*region
	approvals map[[2]string]*modelled
}

func (m *model) draw(t *rapid.T) (key [2]string, request *Request) {
	request = call(rapid.SampledFrom([]string{"1", "2"}).Draw(t, "payload"))
	request.Caller = rapid.SampledFrom([]*wire.Caller{shop, alice}).Draw(t, "caller")
	request.MFA = rapid.IntRange(0, 5).Draw(t, "mfa") == 5
	key = [2]string{request.Caller.Name, string(request.Payload)}
	if known := m.approvals[key]; known != nil && !time.Now().Before(known.expires) {
		delete(m.approvals, key)
	}
	return key, request
}

func (m *model) call(t *rapid.T) {
	key, request := m.draw(t)
	hub, spending := m.hubs[rapid.IntRange(0, 1).Draw(t, "hub")], rapid.Bool().Draw(t, "spend")
	ask, writes := hub.Require, len(m.commands)
	if spending {
		ask = hub.Spend
	}
	got := ask(context.Background(), request)
	switch known := m.approvals[key]; {
	case known != nil && known.state == wire.Denied:
		wantRefusal(t, got, wire.PermissionDenied)
	case known == nil || request.MFA && !known.mfa:
		wantRefusal(t, got, wire.ApprovalRequired)
		m.approvals[key] = &modelled{got.ApprovalID, wire.Pending, request.MFA, time.Now().Add(lifetime)}
		writes++
	case known.state == wire.Pending:
		if wantRefusal(t, got, wire.ApprovalRequired); got.ApprovalID != known.id {
			t.Fatalf("got approval %s, want %s again", got.ApprovalID, known.id)
		}
	default:
		if wantRefusal(t, got, ""); spending {
			delete(m.approvals, key)
			writes++
		}
	}
	if len(m.commands) != writes {
		t.Fatalf("the log has %d commands, want %d", len(m.commands), writes)
	}
}

func (m *model) decide(t *rapid.T) {
	key, request := m.draw(t)
	known, id := m.approvals[key], "gone"
	if known != nil {
		id = known.id
	}
	var got *wire.Error
	next := rapid.SampledFrom([]wire.ApprovalState{wire.Granted, wire.Granted, wire.Denied}).Draw(t, "verdict")
	if next == wire.Granted {
		got = m.approve(alice, id, "")
	} else {
		_, err := m.hubs[0].Deny(context.Background(), alice, id)
		got = classified(err)
	}
	switch {
	case known == nil:
		wantRefusal(t, got, wire.ServiceNotFound)
	case request.Caller == alice, next == wire.Granted && known.state == wire.Pending && known.mfa:
		wantRefusal(t, got, wire.PermissionDenied)
	case known.state == wire.Denied || known.state == next:
		wantRefusal(t, got, wire.Conflict)
	default:
		wantRefusal(t, got, "")
		known.state, known.expires = next, time.Now().Add(lifetime)
	}
}

// restore rebuilds one hub from a snapshot that is written only after later commands, and those commands.
func (m *model) restore(t *rapid.T) {
	write, taken := m.hubs[0].ledger.Snapshot(), len(m.commands)
	m.decide(t)
	m.call(t)
	ledger := m.hubs[1].ledger
	check(t, ledger.Restore(bytes.NewReader(snapshot(t, write))))
	for _, command := range m.commands[taken:] {
		_, err := ledger.Apply(0, command)
		check(t, err)
	}
}

func (m *model) agree(t *rapid.T) {
	a, b := m.hubs[0].ledger, m.hubs[1].ledger
	if x, y := snapshot(t, a.Snapshot()), snapshot(t, b.Snapshot()); !bytes.Equal(x, y) || a.size != b.size {
		t.Fatalf("the hubs differ:\n%d %s\n%d %s", a.size, x, b.size, y)
	}
}

func TestLedgerFollowsTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &model{newRegion(t), map[[2]string]*modelled{}}
			t.Repeat(map[string]func(*rapid.T){
				"call": m.call, "decide": m.decide, "restore": m.restore, "": m.agree,
				"wait": func(t *rapid.T) { time.Sleep(time.Duration(rapid.IntRange(0, 3).Draw(t, "thirds")) * lifetime / 3) },
			})
		})
	})
}

func TestLedgerHaltsOnWhatItDoesNotUnderstand(t *testing.T) {
	for _, stored := range []string{`{"format":2}`, `{"format":1,"void":{}}`, `{}`, `[`} {
		if _, err := NewLedger().Apply(1, []byte(stored)); err == nil {
			t.Errorf("the command %s was applied", stored)
		}
		if NewLedger().Restore(strings.NewReader(stored)) == nil {
			t.Errorf("the snapshot %s was restored", stored)
		}
		if NewRisk().Load([]byte(stored)) == nil {
			t.Errorf("the history %s was loaded", stored)
		}
	}
	check(t, NewLedger().Restore(strings.NewReader("")))
}
