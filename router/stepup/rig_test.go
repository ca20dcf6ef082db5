package stepup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pquerna/otp/totp"

	"github.com/agent-reach/reach/transport/wire"
)

var (
	shop  = &wire.Caller{Name: "shop", Region: "us", Generation: 1}
	alice = &wire.Caller{Name: "alice", Region: "us", Generation: 1}
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// region is two hubs that apply one log.
type region struct {
	hubs [2]*Approvals

	mu       sync.Mutex
	commands [][]byte
	failure  error
}

func newRegion(t tester) *region {
	r := new(region)
	for i := range r.hubs {
		var err error
		r.hubs[i], err = NewApprovals("us", NewLedger(), r, r)
		check(t, err)
	}
	return r
}

func (*region) Derive(purpose string) []byte {
	key := sha256.Sum256([]byte(purpose))
	return key[:]
}

func (r *region) Propose(_ context.Context, command []byte) (result []byte, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return nil, r.failure
	}
	r.commands = append(r.commands, command)
	for _, hub := range r.hubs {
		if result, err = hub.ledger.Apply(uint64(len(r.commands)), command); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// held returns the id of the approval that a call waits for.
func (r *region) held(t tester, request *Request) string {
	t.Helper()
	refusal := r.hubs[0].Require(context.Background(), request)
	wantRefusal(t, refusal, wire.ApprovalRequired)
	return refusal.ApprovalID
}

func (r *region) approve(approver *wire.Caller, id, code string) *wire.Error {
	_, err := r.hubs[1].Approve(context.Background(), approver, wire.ApprovalVerdict{ID: id, Code: code})
	return classified(err)
}

// enrol returns an approver's authenticator, whose clock is off by skew.
func (r *region) enrol(t *testing.T, approver *wire.Caller) (secret string, codeAt func(skew time.Duration) string) {
	enrolled, err := r.hubs[0].Enrol(t.Context(), approver)
	check(t, err)
	return enrolled.Secret, func(skew time.Duration) string {
		code, err := totp.GenerateCode(enrolled.Secret, time.Now().Add(skew))
		check(t, err)
		return code
	}
}

func call(payload string) *Request {
	return &Request{Caller: shop, Service: "bank", Operation: "pay", Payload: jsontext.Value(payload), Rule: "big"}
}

func mfaCall(payload string) *Request {
	request := call(payload)
	request.MFA = true
	return request
}

func snapshot(t tester, write func(io.Writer) error) []byte {
	var out bytes.Buffer
	check(t, write(&out))
	return out.Bytes()
}

func classified(err error) *wire.Error {
	if err == nil {
		return nil
	}
	return wire.Classify(err)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// wantRefusal takes an empty reason to mean success.
func wantRefusal(t tester, got *wire.Error, want wire.Reason) {
	t.Helper()
	if got == nil && want != "" || got != nil && (got.Reason != want || got.Executed != wire.No) {
		t.Fatalf("got %+v, want the refusal %q", got, want)
	}
}
