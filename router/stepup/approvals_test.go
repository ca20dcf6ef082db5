package stepup

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/agent-reach/reach/transport/wire"
)

func TestApprovalCoversOnlyThatCall(t *testing.T) {
	const payload = `{"n":9007199254740993,"to":{"a":"é","b":1.0}}`
	r := newRegion(t)
	wantRefusal(t, r.approve(alice, r.held(t, call(payload)), ""), "")

	same := call(`{ "to": {"b": 1.0, "a": "\u00e9"}, "n": 9007199254740993 }`)
	same.Operation = "PAY"
	wantRefusal(t, r.hubs[1].Require(t.Context(), same), "")
	for _, change := range []func(*Request){
		func(c *Request) { c.Payload = bytes.Replace(c.Payload, []byte("993"), []byte("992"), 1) },
		func(c *Request) { c.Payload = bytes.Replace(c.Payload, []byte("1.0"), []byte("1.00"), 1) },
		func(c *Request) { c.Payload = nil },
		func(c *Request) { c.Service = "other" },
		func(c *Request) { c.Operation = "refund" },
		func(c *Request) { c.Caller = &wire.Caller{Name: "shop", Region: "eu", Generation: 1} },
		func(c *Request) { c.Caller = &wire.Caller{Name: "shop", Region: "us", Generation: 2} },
		func(c *Request) { c.MFA = true },
	} {
		other := call(payload)
		change(other)
		r.held(t, other)
	}
}

func TestOneOfManyRacingCallsSpends(t *testing.T) {
	r := newRegion(t)
	wantRefusal(t, r.approve(alice, r.held(t, call("1")), ""), "")
	var racing sync.WaitGroup
	var won atomic.Int32
	for i := range 16 {
		racing.Go(func() {
			if refusal := r.hubs[i%2].Spend(t.Context(), call("1")); refusal == nil {
				won.Add(1)
			} else if refusal.Reason != wire.ApprovalRequired || refusal.ApprovalID == "" {
				t.Errorf("a loser got %+v", refusal)
			}
		})
	}
	if racing.Wait(); won.Load() != 1 || r.hubs[0].Pending() != 1 {
		t.Fatalf("%d calls won and %d approvals are pending, want one each", won.Load(), r.hubs[0].Pending())
	}
}

func TestUnconfirmedWriteMeansTheCallDidNotRun(t *testing.T) {
	r := newRegion(t)
	wantRefusal(t, r.approve(alice, r.held(t, call("1")), ""), "")
	r.failure = wire.Fail(wire.NoQuorum, wire.Unknown, "unconfirmed")
	wantRefusal(t, r.hubs[0].Require(t.Context(), call("1")), "")
	wantRefusal(t, r.hubs[0].Spend(t.Context(), call("1")), wire.NoQuorum)
	wantRefusal(t, r.hubs[0].Require(t.Context(), call("2")), wire.NoQuorum)
}

func TestPendingApprovalsAreCappedAndPruned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegion(t)
		for i := range maxPending {
			r.held(t, call(strconv.Itoa(i)))
		}
		refusal := r.hubs[1].Require(t.Context(), call(`"more"`))
		if wantRefusal(t, refusal, wire.RateLimited); len(r.commands) != maxPending {
			t.Fatal("a refused call wrote to the log")
		}
		r.held(t, call("0"))
		r.held(t, &Request{Caller: alice})

		time.Sleep(time.Duration(refusal.RetryAfterMS) * time.Millisecond)
		r.held(t, call(`"more"`))
		if size := r.hubs[1].ledger.size; size != 1 {
			t.Fatalf("%d approvals are stored, want 1", size)
		}
	})
}

func TestPreviewIsRedactedCutAndSealed(t *testing.T) {
	r := newRegion(t)
	secret, _ := r.enrol(t, alice)
	request := call(`{"card":"4111-1111","to":"landlord","note":"` + strings.Repeat("库", maxPreview) + `"}`)
	request.Redact = []string{"card"}
	r.held(t, request)

	a := r.hubs[1].List("shop@us").Approvals[0]
	if !strings.HasPrefix(a.Preview, `{"card":"[redacted]","to":"landlord"`) || len(a.Preview) > maxPreview || !utf8.ValidString(a.Preview) || a.Omitted == 0 {
		t.Fatalf("the preview is %q, with %d bytes omitted", a.Preview, a.Omitted)
	}
	stored := append(bytes.Join(r.commands, nil), snapshot(t, r.hubs[0].ledger.Snapshot())...)
	for _, private := range []string{"4111-1111", "landlord", secret, base64.StdEncoding.EncodeToString([]byte(secret[:30]))} {
		if bytes.Contains(stored, []byte(private)) {
			t.Errorf("%q is stored in the clear", private)
		}
	}
}
