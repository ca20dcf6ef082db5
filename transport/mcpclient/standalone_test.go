package mcpclient_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

func TestProgressOnTheSessionsOwnStreamReachesItsCall(t *testing.T) {
	t.Parallel()
	tokens, seen := make(chan jsontext.Value, 1), make(chan struct{})
	g := open(t, at(t, mock(func(w http.ResponseWriter, a asked) {
		switch a.Request.Method {
		case http.MethodGet:
			w.Header().Set("Content-Type", "text/event-stream")
			const event = `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}` + "\n\n"
			for http.NewResponseController(w).Flush() == nil {
				select {
				case token := <-tokens:
					fmt.Fprintf(w, event+event, "999", 1, token, 2)
				case <-a.Context().Done():
					return
				}
			}
		case http.MethodPost:
			tokens <- a.ID
			select {
			case <-seen:
				fmt.Fprint(w, a.answer("{}"))
			case <-a.Context().Done():
			}
		}
	})))
	_, err := g.Handle(t.Context(), &wire.Call{Operation: "slow", Timeout: 10 * time.Second, Progress: wire.ProgressFunc(func(data jsontext.Value) {
		contains(t, data, `"progress":2`)
		close(seen)
	})})
	must(t, err)
}

func TestAChangeIsAnnouncedWithoutListening(t *testing.T) {
	t.Parallel()
	g := open(t, at(t, mock(func(w http.ResponseWriter, a asked) {
		if a.Params.Name == "grow" {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: %s\n\ndata: %s\n\n", `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`, a.answer("{}"))
		}
	})))
	announcements := 0
	g.OnAnnouncement(func() { announcements++ })
	if g.call("grow", "{}"); announcements != 1 {
		t.Errorf("there were %d announcements", announcements)
	}
}
