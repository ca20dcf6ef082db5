//go:build outside

package console

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// bigNumber is the first integer that JavaScript rounds.
const bigNumber = "9007199254740993"

func TestOutsideConsoleTriesACallAndOpensItsTrace(t *testing.T) {
	type parcel struct {
		ID   int64  `json:"id"`
		Note string `json:"note"`
	}
	provide(t, connect(t, issue(t, "eu", "customs")), reach.Definition{Service: "customs", ACL: []string{"shipping@us"}}, echo())
	shipping := connect(t, issue(t, "us", "shipping"))
	check(t, federation.WaitForService(t.Context(), federation.CredsDir("us", "shipping"), "customs"))
	provide(t, shipping, reach.Definition{Service: "shipping", Description: "Sends parcels abroad", ACL: []string{"admin"}},
		reach.Func("send", func(ctx context.Context, p parcel) (parcel, error) {
			return reach.Invoke[parcel](ctx, shipping, reach.Call{Service: "customs", Operation: "echo", Payload: p})
		}))

	b := signIn(t, federation.AdminDir("us"))
	b.press("Catalog")
	b.see("tr:has-text('customs')", "eu", "1 of 1 online")
	b.do("type", "/parcels")
	b.do("miss", "a:text-is('customs')")
	b.press("shipping.send")
	b.see(".members", "integer")
	b.do("fill", "[data-member=id]", bigNumber)
	b.do("fill", "[data-member=note]", `易碎 "glass"`)
	b.press("Call")
	b.see(".outcome pre", `"id": `+bigNumber, `易碎 \"glass\"`)

	b.press("JSON")
	b.do("fill", "textarea", `{"id": "seven", "note": ""}`)
	b.press("Call")
	b.see(".outcome", "invalid_payload", "/id", "It did not run")
	b.do("fill", "textarea", `{"id": -`+bigNumber+`, "note": ""}`)
	b.press("Call")
	b.see(".outcome pre", `"id": -`+bigNumber)

	b.press("Open its trace")
	b.do("reload")
	b.see(".waterfall", "admin → shipping.send", "shipping → customs.echo", "received in eu")
	b.do("click", ".waterfall summary")
	b.see(".waterfall details[open]", "Request id")

	b.open("traces?service=shipping&status=invalid_payload")
	b.press("shipping.send")
	b.see(".waterfall", "invalid_payload")
}

func TestOutsideConsoleShowsHTMLAsText(t *testing.T) {
	const markup = `<img src=icon.svg><b>bold</b>`
	provide(t, connect(t, issue(t, "us", "markup")), reach.Definition{Service: "markup", Description: markup, ACL: []string{"admin"}}, echo())
	b := signIn(t, federation.AdminDir("us"))
	b.open("catalog")
	b.see("td", markup)
	b.do("miss", "main :is(img, b)")
	b.press("markup")
	b.do("fill", "textarea", fmt.Sprintf("%q", markup))
	b.press("Call")
	b.see(".description", markup)
	b.see(".outcome pre", markup)
	b.do("miss", "main :is(img, b)")
}

func TestOutsideConsoleCountsTrafficThroughAllHubs(t *testing.T) {
	provide(t, connect(t, issue(t, "us", "stock")), reach.Definition{Service: "stock", ACL: []string{"till"}}, echo())
	till := issue(t, "us", "till")
	for _, hub := range federation.Hubs("us") {
		client := connect(t, till, hub)
		_, err := client.Invoke(t.Context(), reach.Call{Service: "stock", Operation: "echo"}, nil)
		check(t, err)
		if _, err = client.Invoke(t.Context(), reach.Call{Service: "stock", Operation: "missing"}, nil); err == nil {
			t.Fatal("an operation that does not exist has run")
		}
	}
	b := signIn(t, issue(t, "us", "auditor", "auditor"))
	b.open("traffic?window=3600&q=till")
	b.see("tr:has-text('till')", "stock", "50%", "service_not_found 3")
	b.see(".flows", "till")
	b.press("6")
	b.see("tbody", "stock.echo", "stock.missing")
	b.open("approvals")
	b.see("[role=alert]", "needs the role approver or admin")
}

func TestOutsideConsoleChecksPolicy(t *testing.T) {
	provide(t, connect(t, issue(t, "us", "ledger")), reach.Definition{Service: "ledger"}, echo())
	applyRules(t, "accounts", `policy one-account { match { service ledger  payload.id == `+bigNumber+` } action { effect allow  quota = "5/min" } }`)
	b := signIn(t, federation.AdminDir("us"))
	b.open("policy?service=ledger&operation=echo&from=clerk")
	b.see(".rules", "policy one-account")
	b.see(".outcome", "Denied", `policy_hint.from == "clerk"`)
	b.do("fill", "[name=payload]", `{"id": `+bigNumber+`}`)
	b.press("Check")
	b.see(".outcome", "Allowed", "one-account", "5 of 5 per minute")
}

func TestOutsideConsoleDecidesApprovals(t *testing.T) {
	provide(t, connect(t, issue(t, "us", "bank")), reach.Definition{Service: "bank"}, echo())
	applyRules(t, "payments", `policy payments { match { service bank } action { effect allow  require_mfa = true } }`)
	approver, payer := issue(t, "us", "alice", "approver"), connect(t, issue(t, "us", "payer"))
	var enrolled wire.TOTPSecret
	check(t, connect(t, federation.AdminDir("us")).Request(t.Context(), wire.MethodEnrolTOTP, wire.TOTPRequest{Name: "alice"}, &enrolled))
	pay := func(eur string, want error) {
		t.Helper()
		if _, err := payer.Invoke(t.Context(), reach.Call{Service: "bank", Operation: "echo", Payload: reach.JSON(`{"eur":` + eur + `}`)}, nil); !errors.Is(err, want) {
			t.Fatalf("paying %s gave %v, not %v", eur, err, want)
		}
	}

	b := signIn(t, approver)
	b.open("approvals")
	b.see("main", "Nothing is waiting")
	pay(bigNumber, wire.ApprovalRequired)
	b.see("pre", bigNumber)
	b.see("nav", "1 pending")
	code, err := totp.GenerateCode(enrolled.Secret, time.Now())
	check(t, err)
	b.do("fill", "[name=code]", code)
	b.press("Approve")
	b.see("[role=status]", "You have granted")
	pay(bigNumber, nil)

	pay("777", wire.ApprovalRequired)
	b.do("fill", ".card:has(pre:has-text('777')) [name=code]", code)
	b.press("Approve")
	b.see(".card [role=alert]", "code")
	b.press("Deny")
	b.see("tbody", "denied")
	pay("777", wire.PermissionDenied)
}

func TestOutsideConsoleOutlivesItsHub(t *testing.T) {
	own := federation.Hub("us-1")
	b := signIn(t, federation.AdminDir("us"), "--hub", own.API)
	b.see("#session", "through us-1")
	b.see(".hub.leader", "us-", "eu-")
	b.see(".route", " ms", "9 of 9 links")

	check(t, own.Kill())
	b.see("[data-hub=us-1]", "down")
	b.see(".route", "6 of 9 links")
	b.see(".hub.leader", "us-")
	b.do("miss", "#session:has-text('us-1')")

	check(t, federation.Restart(t.Context(), own))
	b.see(".route", "9 of 9 links")
	b.stop()
	b.see("[role=alert]", "The console does not answer")
}

func TestOutsideConsoleShowsNothingWithoutItsToken(t *testing.T) {
	b := signIn(t, federation.AdminDir("us"))
	b.do("start")
	b.open("map")
	b.see("[role=alert]", "You are not signed in")
	b.do("miss", ".hub")
}
