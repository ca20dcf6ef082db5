package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

type sdkParcel struct {
	Grams int64 `json:"grams" reach:"required"`
}

func sdkWeigh(_ context.Context, p sdkParcel) (int64, error) { return p.Grams, nil }

// sdkScale provides a service that only its own identity calls.
func sdkScale(t *testing.T, name string) *reach.Client {
	t.Helper()
	f := shared(t)
	return provide(t, f, f.Hub("us-2"), reach.Definition{Service: name, ACL: []string{name}},
		reach.Func("weigh", sdkWeigh, reach.WithDescription("Weigh a parcel"), reach.Idempotent(), reach.WithTimeout(time.Minute)),
		reach.Func("长度", func(_ context.Context, words []string) (int, error) { return len(words), nil }),
		reach.Func("limited", sdkWeigh, reach.WithSchema(reach.JSON(`{"properties":{"grams":{"maximum":5}}}`)), reach.Once(), reach.Sensitive()))
}

func TestGoSDKDescribesAndBatches(t *testing.T) {
	t.Parallel()
	client := sdkScale(t, "sdk-scale")
	detail, err := client.Get(t.Context(), reach.ServiceQuery{Service: "sdk-scale"})
	check(t, err)
	weigh, limited := detail.Capabilities[0], detail.Capabilities[2]
	if weigh.Description != "Weigh a parcel" || !weigh.Idempotent || weigh.Timeout != reach.Duration(time.Minute) || !limited.Once || !limited.Sensitive {
		t.Errorf("the operations are %+v", detail.Capabilities)
	}
	wantText(t, string(weigh.Schema)+string(weigh.OutputSchema)+string(limited.Schema), `"required":["grams"]`, `}{"type":"integer"}{`, `"maximum":5`)

	call := func(payload string) reach.Call {
		return reach.Call{Service: "sdk-scale", Operation: "weigh", Payload: reach.JSON(payload)}
	}
	outcomes := client.Batch(t.Context(), call(`{"grams":"3"}`), call(`{"grams":9007199254740993}`), call(`{}`))
	var grams int64
	check(t, outcomes[1].Decode(&grams))
	if grams != 9007199254740993 || !errors.Is(outcomes[0].Decode(&grams), reach.InvalidPayload) || !errors.Is(outcomes[2].Err, reach.InvalidPayload) {
		t.Errorf("the outcomes are %+v", outcomes)
	}
}

func TestGoSDKRunsAModelsToolCalls(t *testing.T) {
	t.Parallel()
	client := sdkScale(t, "sdk-tools")
	toolbox, err := client.Tools(t.Context())
	check(t, err)
	length := reach.ToolName("sdk-tools", "长度")
	wantText(t, string(toolbox.OpenAI()), `"sdk-tools__weigh"`, length, `"parameters"`)
	wantText(t, string(toolbox.Anthropic()), `"sdk-tools__weigh"`, length, `"input_schema"`)

	messages, err := toolbox.RunOpenAI(t.Context(), reach.JSON(`{"role":"assistant","content":null,"tool_calls":[
	  {"id":"a","function":{"name":"sdk-tools__weigh","arguments":"{\"grams\":9007199254740993}"}},
	  {"id":"b","function":{"name":"sdk-tools__weigh","arguments":"{\"grams\":"}}]}`))
	check(t, err)
	if len(messages) != 2 || messages[0] != (reach.ToolMessage{Role: "tool", ToolCallID: "a", Content: "9007199254740993"}) || !strings.HasPrefix(messages[1].Content, "invalid_payload") {
		t.Errorf("OpenAI's calls gave %+v", messages)
	}
	results, err := toolbox.RunAnthropic(t.Context(), reach.JSON(`{"role":"assistant","content":[{"type":"text","text":"好"},
	  {"type":"tool_use","id":"a","name":"`+length+`","input":{"payload":["x","y"]}},
	  {"type":"tool_use","id":"b","name":"invented","input":{}}]}`))
	check(t, err)
	if len(results) != 2 || results[0] != (reach.ToolResult{Type: "tool_result", ToolUseID: "a", Content: "2"}) || !results[1].IsError {
		t.Errorf("Anthropic's calls gave %+v", results)
	}
	if _, err := toolbox.RunOpenAI(t.Context(), reach.JSON(`{"choices":[]}`)); !errors.Is(err, reach.InvalidPayload) {
		t.Errorf("a whole completion gave %v", err)
	}

	found, err := client.SearchTools(t.Context(), reach.SearchQuery{Query: "weigh a parcel", Limit: 1})
	check(t, err)
	if _, err := found.Run(t.Context(), length, reach.JSON(`{"payload":[]}`)); !errors.Is(err, reach.ServiceNotFound) {
		t.Errorf("a tool that was not offered gave %v", err)
	}
}

func TestGoSDKWatchOutlastsItsHub(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}})
	watcher := connect(t, f, issue(t, f, "us", "watcher", wire.Grants{}), f.Hub("us-1"))
	offer := func(name string) {
		provide(t, f, f.Hub("us-2"), reach.Definition{Service: name, ACL: []string{"watcher"}}, echo())
	}
	offer("before")
	check(t, f.WaitForService(t.Context(), f.CredsDir("us", "watcher"), "before"))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var added []string
	err := watcher.Watch(ctx, func(event reach.CatalogEvent) {
		for _, entry := range event.Added {
			added = append(added, entry.Service)
		}
		if event.Synced {
			check(t, f.Hub("us-1").Kill())
			leader(t, f, "us")
			offer("after")
		} else if slices.Contains(added, "after") {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) || !slices.Equal(added, []string{"before", "after"}) {
		t.Errorf("the watch added %q and ended with %v", added, err)
	}
}
