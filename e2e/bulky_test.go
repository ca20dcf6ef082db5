package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// Bulky payloads leave the Go SDK unread, so the hubs alone stand between them and the other end.
func TestBulkyPayloadsAreGovernedLikeAnyOther(t *testing.T) {
	f := shared(t)
	filler := fmt.Sprintf(`"filler":[%s0]`, strings.Repeat(`{"a":"}"}, `, 10_000))
	spoil := reach.RawFunc("spoil", func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload[1:], nil })
	caller := issue(t, f, "us", "bulky-caller", wire.Grants{})
	for _, node := range []string{"us-1", "us-2", "eu-1"} {
		hub, service := f.Hub(node), "bulky-"+node
		provide(t, f, hub, reach.Definition{Service: service}, echo(), spoil)
		check(t, connect(t, f, f.AdminDir(hub.Region)).Request(t.Context(), wire.MethodPolicyApply, wire.RuleFile{
			Name: service, Source: fmt.Sprintf(`policy %s { match { service == %[1]s  payload.parcel.kg <= 30 } action { effect = allow } }`, service),
		}, nil))
		check(t, f.WaitForService(t.Context(), caller, service))

		for _, transport := range []string{"websocket", "poll"} {
			t.Setenv("REACH_TRANSPORT", transport)
			client := connect(t, f, caller, f.Hub("us-1"))
			for _, c := range []struct {
				operation, rest string
				want            error
			}{
				{"echo", `"parcel": {"kg":2} }`, nil},
				{"echo", `"parcel":{"kg":31}}`, reach.PermissionDenied},
				{"echo", `"parcel":{"kg":2},"PARCEL":{"kg":31}}`, reach.PermissionDenied},
				{"echo", `"parcel":{"kg":2,"kg":31}}`, reach.InvalidPayload},
				{"echo", `"parcel":{"kg":2}},"operation":"spoil"`, reach.InvalidPayload},
				{"echo", `"parcel":{"kg":2}`, reach.InvalidPayload},
				{"spoil", `"parcel":{"kg":2}}`, reach.InvalidResponse},
			} {
				payload := "{" + filler + "," + c.rest
				result, err := client.Invoke(t.Context(), reach.Call{Service: service, Operation: c.operation, Payload: reach.JSON(payload)}, nil)
				if !errors.Is(err, c.want) || err == nil && string(result.Response) != payload {
					t.Errorf("%s by %s, %s: got %.80s, %v; want %v", node, transport, c.rest, result.Response, err, c.want)
				}
			}
		}
		t.Setenv("REACH_TRANSPORT", "")

		// A client that knows no attachments gets plain JSON from a provider that sends them.
		payload := `{"parcel":{"kg":2},` + filler + "}"
		wantResponse(t, newRawClient(t, caller).dial(f.Hub("us-1").API).ask(invokeEcho(service, payload)), payload)
	}
}

func TestAPollingProviderChecksItsOwnBulkyResponse(t *testing.T) {
	f := shared(t)
	t.Setenv("REACH_TRANSPORT", "poll")
	spoil := reach.RawFunc("spoil", func(context.Context, reach.JSON) (reach.JSON, error) {
		return reach.JSON(`1,"id":2` + strings.Repeat(" ", 4096)), nil
	})
	client := provide(t, f, f.Hub("us-1"), reach.Definition{Service: "bulky-poller", ACL: []string{"bulky-poller"}}, spoil)
	if _, err := client.Invoke(t.Context(), reach.Call{Service: "bulky-poller", Operation: "spoil"}, nil); !errors.Is(err, reach.AgentError) {
		t.Errorf("got %v", err)
	}
}
