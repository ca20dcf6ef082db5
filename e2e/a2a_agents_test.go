package e2e

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
)

// a2aPoet is an agent on the official SDK, at /inner/x. It answers in two chunks
// and signs with its name. Told "ask" it wants input, and told "wait" it never ends.
type a2aPoet struct {
	name, url string
	cancelled atomic.Int64
}

func startA2APoet(t *testing.T, name string) *a2aPoet {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	poet := &a2aPoet{name: name, url: server.URL + "/inner/x"}
	store := taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{Authenticator: func(context.Context) (string, error) { return "hub", nil }})
	mux.Handle("/inner/x", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(poet, a2asrv.WithTaskStore(store))))
	mux.Handle("/inner/x/.well-known/agent-card.json", a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Poet", Description: "Writes verse", Version: "1", IconURL: poet.url + "/icon.png",
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(poet.url, a2a.TransportProtocolJSONRPC)},
		Capabilities:        a2a.AgentCapabilities{Streaming: true, PushNotifications: true},
		Skills:              []a2a.AgentSkill{{ID: "verse", Name: "Verse", Description: "Rhymes on any subject"}},
	}))
	return poet
}

func (p *a2aPoet) Execute(ctx context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if task.StoredTask == nil && !yield(a2a.NewSubmittedTask(task, task.Message), nil) ||
			!yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateWorking, nil), nil) {
			return
		}
		switch said := task.Message.Parts[0].Text(); said {
		case "wait":
			<-ctx.Done()
		case "ask":
			yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateInputRequired, a2a.NewMessageForTask(a2a.MessageRoleAgent, task, a2a.NewTextPart("about what?"))), nil)
		default:
			first := a2a.NewArtifactEvent(task, a2a.NewTextPart("ode to "+said))
			_ = yield(first, nil) && yield(a2a.NewArtifactUpdateEvent(task, first.Artifact.ID, a2a.NewTextPart(" by "+p.name)), nil) &&
				yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateCompleted, nil), nil)
		}
	}
}

func (p *a2aPoet) Cancel(_ context.Context, task *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		p.cancelled.Add(1)
		yield(a2a.NewStatusUpdateEvent(task, a2a.TaskStateCanceled, nil), nil)
	}
}

// registerA2A adds an instance in a region, for the callers listed.
func registerA2A(t *testing.T, f *testbed.Federation, region, service, url string, callers ...string) {
	t.Helper()
	definition := fmt.Sprintf("service: %s\ntransport: {type: a2a, url: %q}\nacl: [%s]", service, url, strings.Join(callers, ", "))
	succeed(t, f.CLI(t.Context(), definition, "registry", "register", "-f", "-", "--creds", f.AdminDir(region)))
}

// provideA2AAdder starts an ordinary service with a schema, progress and two operations.
func provideA2AAdder(t *testing.T, f *testbed.Federation, service, caller string) {
	t.Helper()
	type terms struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := reach.Func("add", func(ctx context.Context, in terms) (map[string]int, error) {
		return map[string]int{"sum": in.A + in.B}, reach.Progress(ctx, "carrying the one")
	})
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: service, ACL: []string{caller + "@us"}}, add, echo())
}

// a2aBearer adds a caller's token to each request.
type a2aBearer struct{ *rawClient }

func (b a2aBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.http.Transport.RoundTrip(r)
}

// officialA2AClient finds a published service by its card, as a user of the official SDK does.
func officialA2AClient(t *testing.T, credsDir string, hub *testbed.Hub, service string) (*a2aclient.Client, *a2a.AgentCard) {
	t.Helper()
	web := &http.Client{Transport: a2aBearer{newRawClient(t, credsDir)}, Timeout: patience}
	card, err := agentcard.NewResolver(web).Resolve(t.Context(), "https://"+hub.API+"/a2a/"+service)
	check(t, err)
	client, err := a2aclient.NewFromCard(t.Context(), card, a2aclient.WithJSONRPCTransport(web))
	check(t, err)
	return client, card
}

func a2aSaying(text string) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))}
}

func a2aTask(t *testing.T, client *a2aclient.Client, request *a2a.SendMessageRequest) *a2a.Task {
	t.Helper()
	result, err := client.SendMessage(t.Context(), request)
	check(t, err)
	task, ok := result.(*a2a.Task)
	if !ok {
		t.Fatalf("want a task, got %#v", result)
	}
	return task
}

// a2aStory names the events of a stream, by their states and contents.
func a2aStory(t *testing.T, events iter.Seq2[a2a.Event, error]) string {
	t.Helper()
	var story []string
	for event, err := range events {
		check(t, err)
		switch event := event.(type) {
		case *a2a.Task:
			story = append(story, "task")
		case *a2a.TaskStatusUpdateEvent:
			if story = append(story, strings.TrimPrefix(string(event.Status.State), "TASK_STATE_")); event.Status.Message != nil {
				story = append(story, event.Status.Message.Parts[0].Text())
			}
		case *a2a.TaskArtifactUpdateEvent:
			story = append(story, fmt.Sprint(event.Artifact.Parts[0].Content))
		}
	}
	return strings.Join(story, "|")
}
