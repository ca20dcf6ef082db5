package e2e

import (
	"context"
	"testing"

	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestProgressOfABatchItemNamesItsPlace(t *testing.T) {
	f, seen := shared(t), make(chan struct{})
	slow := reach.RawFunc("slow", func(ctx context.Context, payload reach.JSON) (reach.JSON, error) {
		err := reach.Progress(ctx, "half")
		select {
		case <-seen:
		case <-ctx.Done():
		}
		return payload, err
	})
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "bp-worker", ACL: []string{"bp-caller@us"}}, echo(), slow)
	dir := issue(t, f, "us", "bp-caller", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "bp-worker"))
	caller := readyReachlet(t, dir, "")
	socket := dialReachlet(t, caller, caller.Secret)

	report := socket.ask(request("reach.call.batch_invoke", `{"calls":[{"capability":"bp-worker.echo"},{"capability":"bp-worker.slow","payload":7}]}`))
	wantText(t, string(report.Params.Data), `{"index":1,"data":"half"}`)
	close(seen)
	if answer := socket.receive(); answer.Method != "" || answer.Error != nil {
		t.Errorf("the batch ended with %+v", answer)
	}
}
