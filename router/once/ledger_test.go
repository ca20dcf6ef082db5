package once

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// simulate runs a test in simulated time.
func simulate(t *testing.T, test func(t *testing.T, r *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, newRig(t)) })
}

func TestRepeatGetsTheResultWithoutAWrite(t *testing.T) {
	r, result := newRig(t), `{"z":12345678901234567890123,"a":"\u4e2d<"}`
	r.run(payment("k"), reply(result))
	before, repeat := r.writes(), payment("k")
	repeat.Payload = jsontext.Value("{ \"to\": \"\\u674e\",\r\n \"sum\": 9007199254740993 }")
	r.wantResponse(repeat, result)
	if got, found := r.Recall(t.Context(), repeat); !found || string(got.Reply.Response) != result {
		t.Errorf("recalled %+v, %v", got, found)
	}
	if _, found := r.Recall(t.Context(), payment("unused")); found {
		t.Error("recalled a key that was never used")
	}
	repeat.Payload = jsontext.Value(`{"sum":9007199254740992,"to":"李"}`)
	r.wantError(repeat, wire.Conflict, wire.No)
	if r.writes() != before {
		t.Errorf("repeats made %d writes", r.writes()-before)
	}
}

func TestKeyIsScoped(t *testing.T) {
	r := newRig(t)
	r.run(payment("k"), reply("1"))
	for _, vary := range []func(*Request){
		func(q *Request) { q.Key = "K" },
		func(q *Request) { q.Service = "other" },
		func(q *Request) { q.Operation = "refund" },
		func(q *Request) { q.Service, q.Operation = "bankp", "ay" },
		func(q *Request) { q.Caller.Name = "other" },
		func(q *Request) { q.Caller.Generation++ },
	} {
		request := payment("k")
		vary(request)
		r.ticket(request)
	}
	foreign := payment("k")
	foreign.Caller.Region = "ap"
	r.wantError(foreign, wire.PermissionDenied, wire.No)
}

func TestSharedIDRunsOnOneServiceOnly(t *testing.T) {
	r := newRig(t)
	shared := func(key, service string) *Request {
		request := payment(key)
		request.Capability, request.Service = "money.pay", service
		return request
	}
	r.run(shared("a", "bank"), reply("1"))
	r.wantResponse(shared("a", "other"), "1")
	r.wantResponse(payment("a"), "1")

	r.run(payment("b"), reply("2"))
	r.wantResponse(shared("b", "bank"), "2")
	r.wantResponse(shared("b", "other"), "2")

	r.run(shared("c", "bank"), Outcome{Err: wire.Decline("full")})
	r.ticket(shared("c", "other"))
}

func TestErrorsAndLargeResults(t *testing.T) {
	r := newRig(t)
	r.run(payment("failed"), Outcome{Err: wire.ProviderError(jsontext.Value(`{"message":"no funds"}`))})
	if err := r.wantError(payment("failed"), wire.AgentError, wire.Yes).Err; err.Message != "no funds" || len(err.Agent) == 0 {
		t.Errorf("got %#v", err)
	}
	r.run(payment("verbose"), Outcome{Err: wire.ProviderError(jsontext.Value(`{"message":"` + strings.Repeat("错", maxResult) + `"}`))})
	r.wantError(payment("verbose"), wire.AgentError, wire.Yes)
	r.run(payment("cut off"), Outcome{Err: wire.Classify(context.Canceled)})
	r.wantError(payment("cut off"), wire.Cancelled, wire.Unknown)
	r.run(payment("fits"), reply(quoted(maxResult)))
	r.wantResponse(payment("fits"), quoted(maxResult))
	r.run(payment("large"), reply(quoted(maxResult+1)))
	r.wantError(payment("large"), wire.TooLarge, wire.Yes)
}

func TestLogRevealsNoKeyOrResult(t *testing.T) {
	r := newRig(t)
	r.run(payment("secret-key"), reply(`"secret-result"`))
	e := r.machine.view(r.home.claimOf(new(payment("secret-key").question()))).entry
	stored := fmt.Sprintf("%s %s", r.written, e.Sealed)
	if strings.Contains(stored, "secret") || strings.Contains(stored, base64.RawStdEncoding.EncodeToString([]byte("secret"))) {
		t.Errorf("the log holds %s", stored)
	}
}

func TestRepeatWaitsForTheFirstRun(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		end := func(key string, outcome Outcome) {
			first := r.ticket(payment(key))
			time.AfterFunc(3*time.Second, func() { r.Settle(t.Context(), first, outcome) })
		}
		end("done", reply("1"))
		r.wantResponse(payment("done"), "1")
		end("declined", Outcome{Err: wire.Decline("full")})
		r.ticket(payment("declined"))

		r.wantError(payment("declined"), wire.Timeout, wire.Unknown)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, got := r.Claim(ctx, payment("declined")); got.Err == nil || got.Err.Executed != wire.Unknown {
			t.Errorf("a repeat that gave up got %+v", got)
		}
	})
}

func TestUncertainClaimDoesNotRunAndIsFreed(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig) {
		r.deaf.Store(true)
		r.wantError(payment("k"), wire.NoQuorum, wire.No)
		r.deaf.Store(false)
		r.ticket(payment("k"))
	})
}

func TestOutcomeOutlastsALostQuorum(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		ticket := r.ticket(payment("k"))
		r.down.Store(true)
		r.Settle(t.Context(), ticket, reply("1"))
		r.wantError(payment("k"), wire.Timeout, wire.Unknown)
		r.wantError(payment("new"), wire.NoQuorum, wire.No)
		r.down.Store(false)
		r.wantResponse(payment("k"), "1")
	})
}

func TestLateCopyOfAReleasedClaimTakesNothing(t *testing.T) {
	r := newRig(t)
	ticket := r.ticket(payment("k"))
	r.Settle(t.Context(), ticket, Outcome{Err: wire.Decline("full")})
	if answer, err := r.ask(t.Context(), ticket.question, stepClaim); err != nil || !errors.Is(answer.Err, wire.Cancelled) {
		t.Fatalf("got %+v, %v", answer, err)
	}
	r.ticket(payment("k"))
}

func TestFullLedgerRefusesAndEvictsNothing(t *testing.T) {
	r := newRig(t)
	r.machine.perCaller, r.machine.perRegion = usage{2, 1000}, usage{4, 10_000}
	from := func(caller, key string) *Request {
		request := payment(key)
		request.Caller.Name = caller
		return request
	}
	r.run(from("many", "1"), reply("1"))
	r.run(from("many", "2"), reply("2"))
	r.wantError(from("many", "3"), wire.Overloaded, wire.No)
	r.run(from("large", "1"), reply(quoted(1000)))
	r.wantError(from("large", "2"), wire.Overloaded, wire.No)
	r.run(from("huge", "1"), reply(quoted(2000)))
	r.wantError(from("huge", "1"), wire.TooLarge, wire.Yes)
	r.wantError(from("last", "1"), wire.Overloaded, wire.No)
	r.wantResponse(from("many", "1"), "1")
	r.wantResponse(from("large", "1"), quoted(1000))
}

func TestKeysLastAnHourHoweverManyHubsKeepTime(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		ctx, stop := context.WithCancel(t.Context())
		var hubs sync.WaitGroup
		defer hubs.Wait()
		defer stop()
		for range 3 {
			hubs.Go(func() { r.home.KeepTime(ctx) })
			time.Sleep(time.Hour + 7*time.Second)
		}
		if r.writes() > 0 {
			t.Errorf("an empty ledger made %d writes", r.writes())
		}
		r.run(payment("k"), reply("1"))
		r.ticket(payment("crashed"))
		time.Sleep(time.Hour)
		r.wantResponse(payment("k"), "1")
		if err := r.wantError(payment("crashed"), wire.Timeout, wire.Unknown).Err; !strings.Contains(err.Message, "never finished") {
			t.Errorf("got %v", err)
		}
		time.Sleep(2 * time.Minute)
		r.ticket(payment("k"))
		r.ticket(payment("crashed"))
	})
}
