package mirror_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/reachlet/mirror"
	"github.com/agent-reach/reach/transport/wire"
)

// scriptedHub reports what it is sent, and ends its watch at an empty event.
type scriptedHub chan string

func (scriptedHub) Ready(context.Context) error { return nil }

func (h scriptedHub) Stream(ctx context.Context, _ string, _, _ any, progress wire.Progress) error {
	for {
		select {
		case event := <-h:
			if event == "" {
				return wire.AllAgentsFailed
			}
			progress.Report(jsontext.Value(event))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestListsPageFilterAndGoStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, hub := mirror.New(), make(scriptedHub)
		go m.Follow(t.Context(), hub)
		want := func(query wire.ListQuery, text string) {
			t.Helper()
			synctest.Wait()
			page, filled := m.List(query)
			var names []string
			for _, entry := range page.Services {
				names = append(names, entry.Service+"@"+entry.Region)
			}
			if got := fmt.Sprintf("%v next=%s filled=%t stale=%t", names, page.NextCursor, filled, page.Stale); got != text {
				t.Errorf("%+v gave %s, want %s", query, got, text)
			}
		}
		hub <- `{"added":[{"service":"b","region":"us","operations":["Get"]},{"service":"a","region":"us"},{"service":"a","region":"eu"}]}`
		want(wire.ListQuery{}, "[] next= filled=false stale=false")
		hub <- `{"synced":true}`
		want(wire.ListQuery{Limit: 1}, "[a@eu a@us] next=b filled=true stale=false")
		want(wire.ListQuery{Cursor: "b"}, "[b@us] next= filled=true stale=false")
		want(wire.ListQuery{Region: "eu"}, "[a@eu] next= filled=true stale=false")
		want(wire.ListQuery{Capability: "b.get"}, "[b@us] next= filled=true stale=false")

		hub <- ""
		hub <- `{"added":[{"service":"c","region":"us"}]}`
		want(wire.ListQuery{}, "[a@eu a@us b@us] next= filled=true stale=true")
		hub <- `{"synced":true}`
		want(wire.ListQuery{}, "[c@us] next= filled=true stale=false")
	})
}
