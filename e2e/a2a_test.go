package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestA2AAgentServesPlainCallers(t *testing.T) {
	f, poet := shared(t), startA2APoet(t, "Ann")
	registerA2A(t, f, "eu", "a2a-plain", poet.url, "a2a-reader@us")
	dir := issue(t, f, "us", "a2a-reader", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "a2a-plain"))
	wantText(t, succeed(t, as(t, dir)("", "call", "a2a-plain", "send_message", `{"text":"rain"}`)), "ode to rain by Ann")

	client, reports := connect(t, f, dir), 0
	var answer struct {
		Text string `json:"text"`
		Task struct {
			ID string `json:"id"`
		} `json:"task"`
	}
	call := reach.Call{Service: "a2a-plain", Operation: "send_message", Payload: map[string]string{"text": "ask"}, OnProgress: func(reach.JSON) { reports++ }}
	_, err := client.Invoke(t.Context(), call, &answer)
	if check(t, err); answer.Text != "about what?" || reports != 3 {
		t.Fatalf("the answer is %q, after %d reports", answer.Text, reports)
	}
	call.Payload = map[string]string{"text": "snow", "taskId": answer.Task.ID}
	_, err = client.Invoke(t.Context(), call, &answer)
	check(t, err)
	wantText(t, answer.Text, "ode to snow by Ann")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call.Payload, call.OnProgress = map[string]string{"text": "wait"}, func(reach.JSON) { cancel() }
	if _, err := client.Invoke(ctx, call, nil); err == nil {
		t.Fatal("a cancelled call succeeded")
	}
	eventually(t, "the agent to be told of the cancellation", func() bool { return poet.cancelled.Load() == 1 })
}

func TestA2ATasksStayWithTheirInstanceAndCaller(t *testing.T) {
	f := shared(t)
	for name, region := range map[string]string{"Ann": "us", "Bo": "us", "Cy": "eu"} {
		registerA2A(t, f, region, "a2a-poets", startA2APoet(t, name).url, "a2a-owner@us", "a2a-other@us")
	}
	ownerDir, otherDir := issue(t, f, "us", "a2a-owner", wire.Grants{}), issue(t, f, "us", "a2a-other", wire.Grants{})
	check(t, f.WaitForService(t.Context(), ownerDir, "a2a-poets"))
	owner, card := officialA2AClient(t, ownerDir, f.Hub("us-2"), "a2a-poets")
	if url := card.SupportedInterfaces[0].URL; url != "https://"+f.Hub("us-2").API+"/a2a/a2a-poets" || card.IconURL != "" ||
		card.Capabilities.PushNotifications || card.Skills[0].ID != "verse" {
		t.Fatalf("the card points at %s: %+v", url, card)
	}
	wantText(t, a2aStory(t, owner.SendStreamingMessage(t.Context(), a2aSaying("fog"))), "task|WORKING|ode to fog| by ", "|COMPLETED")

	abroad, _ := officialA2AClient(t, ownerDir, f.Hub("eu-3"), "a2a-poets")
	asked, authors := []*a2a.Task{a2aTask(t, owner, a2aSaying("ask")), a2aTask(t, owner, a2aSaying("ask")), a2aTask(t, abroad, a2aSaying("ask"))}, ""
	other, _ := officialA2AClient(t, otherDir, f.Hub("us-1"), "a2a-poets")
	for _, task := range asked {
		more := a2aSaying("sun")
		more.Message.TaskID, more.Message.ContextID = task.ID, task.ContextID
		_, reading := other.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})
		_, cancelling := other.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: task.ID})
		_, continuing := other.SendMessage(t.Context(), more)
		_, listing := other.ListTasks(t.Context(), &a2a.ListTasksRequest{ContextID: task.ContextID})
		for i, err := range []error{reading, cancelling, continuing, listing} {
			if !errors.Is(err, a2a.ErrTaskNotFound) {
				t.Fatalf("request %d about another's task: %v", i, err)
			}
		}
		fail(t, as(t, otherDir)("", "call", "a2a-poets", "get_task", fmt.Sprintf(`{"id":%q}`, task.ID)), "task not found")

		authors += a2aTask(t, abroad, more).Artifacts[0].Parts[1].Text()
		for _, hub := range f.Hubs() {
			_, answer := newRawClient(t, ownerDir).post(hub.API, "/a2a/a2a-poets", request("GetTask", fmt.Sprintf(`{"id":%q}`, task.ID)))
			wantText(t, string(answer), "TASK_STATE_COMPLETED", string(task.ID))
		}
	}
	wantText(t, authors, "Ann", "Bo", "Cy")

	named := a2aSaying("hail")
	named.Message.ContextID = "the-same-name"
	mine, _ := a2aTask(t, owner, named), a2aTask(t, other, named)
	page, err := owner.ListTasks(t.Context(), &a2a.ListTasksRequest{ContextID: "the-same-name"})
	if check(t, err); len(page.Tasks) != 1 || page.Tasks[0].ID != mine.ID || mine.ContextID != "the-same-name" {
		t.Fatalf("the context %s lists %+v", mine.ContextID, page.Tasks)
	}

	waiting := a2aSaying("wait")
	waiting.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
	running, last := a2aTask(t, owner, waiting), a2a.Event(nil)
	for event, err := range abroad.SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: running.ID}) {
		if check(t, err); last == nil {
			_, err := owner.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: running.ID})
			check(t, err)
		}
		last = event
	}
	wantText(t, fmt.Sprint(last), "TASK_STATE_CANCELED")
}

func TestA2ATaskOutlivesARestart(t *testing.T) {
	f := private(t, testbed.Options{Regions: []string{"us"}, HubsPerRegion: 1})
	registerA2A(t, f, "us", "poet", startA2APoet(t, "Ann").url, "owner")
	dir, hub := issue(t, f, "us", "owner", wire.Grants{}), f.Hubs()[0]
	client, _ := officialA2AClient(t, dir, hub, "poet")
	task := a2aTask(t, client, a2aSaying("dew"))
	check(t, hub.Stop(t.Context()))
	check(t, f.Restart(t.Context(), hub))
	client, _ = officialA2AClient(t, dir, hub, "poet")
	again, err := client.GetTask(t.Context(), &a2a.GetTaskRequest{ID: task.ID})
	check(t, err)
	wantText(t, again.Artifacts[0].Parts[0].Text(), "ode to dew")
}

func TestA2AAgentBehindAReachlet(t *testing.T) {
	f := shared(t)
	config := fmt.Sprintf("registry:\n  services:\n  - {name: a2a-near, transport: {type: a2a, url: %q}, acl: [a2a-far@eu]}", startA2APoet(t, "Di").url)
	check(t, launchReachlet(t, config, "REACH_CREDS="+issue(t, f, "us", "a2a-near", wire.Grants{})).WaitReady(t.Context()))
	dir := issue(t, f, "eu", "a2a-far", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "a2a-near"))
	client, _ := officialA2AClient(t, dir, f.Hub("eu-1"), "a2a-near")
	task, err := client.GetTask(t.Context(), &a2a.GetTaskRequest{ID: a2aTask(t, client, a2aSaying("mist")).ID})
	check(t, err)
	wantText(t, task.Artifacts[0].Parts[1].Text(), "by Di")
}

func TestA2APublishesAnOrdinaryService(t *testing.T) {
	f := shared(t)
	provideA2AAdder(t, f, "a2a-adder", "a2a-pupil")
	dir, hub := issue(t, f, "us", "a2a-pupil", wire.Grants{}), f.Hub("us-1")
	check(t, f.WaitForService(t.Context(), dir, "a2a-adder"))
	client, card := officialA2AClient(t, dir, hub, "a2a-adder")
	sum := a2aSaying(`{"a":2,"b":3}`)
	sum.Metadata = map[string]any{"skill": card.Skills[0].ID}
	wantText(t, a2aStory(t, client.SendStreamingMessage(t.Context(), sum)), "task|WORKING|carrying the one|{map[sum:5]}|COMPLETED")

	raw := newRawClient(t, dir)
	send := func(method, message string) string {
		return request(method, `{"message":{"messageId":"m",`+message+`}}`)
	}
	for body, want := range map[string]string{
		send("SendMessage", `"parts":[{"data":{"skill":"echo","payload":9007199254740993}}]`):               `"data":9007199254740993`,
		send("message/send", `"metadata":{"skill":"echo"},"parts":[{"kind":"text","text":"你好"}]`):           `"role":"agent","parts":[{"data":{"text":"你好"},"kind":"data"}]`,
		send("SendStreamingMessage", `"metadata":{"skill":"add"},"parts":[{"data":{"a":"two","b":3}}]`):     `"pointer":"/a"`,
		send("SendMessage", `"parts":[{"text":"which?"}]`):                                                  "several skills",
		send("SendMessage", `"metadata":{"skill":"echo"},"parts":[{"raw":"AA==","mediaType":"image/png"}]`): `"code":-32005`,
		request("GetTask", `{"id":"t"}`):                  `"code":-32001`,
		request("CreateTaskPushNotificationConfig", `{}`): `"code":-32003`,
		request("Sing", `{}`):                             `"code":-32601`,
		request("SendMessage", `{"message":7}`):           `"code":-32602`,
		`{"jsonrpc":`:                                     `"code":-32700`,
		`[]`:                                              `"code":-32600`,
	} {
		if _, answer := raw.post(hub.API, "/a2a/a2a-adder", body); !strings.Contains(string(answer), want) {
			t.Errorf("%s gave %s, want %s", body, answer, want)
		}
	}

	stranger := newRawClient(t, issue(t, f, "us", "a2a-stranger", wire.Grants{}))
	_, answer := stranger.post(hub.API, "/a2a/a2a-adder", send("SendMessage", `"metadata":{"skill":"echo"},"parts":[{"text":"hi"}]`))
	wantText(t, string(answer), `"code":-31403`, "permission_denied")
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "a2a-parrot", ACL: []string{"a2a-pupil@us"}}, echo())
	check(t, f.WaitForService(t.Context(), dir, "a2a-parrot"))
	for _, through := range []*testbed.Hub{hub, f.Hub("eu-2")} {
		eventually(t, "the denial of the only skill", func() bool {
			_, answer = stranger.post(through.API, "/a2a/a2a-parrot", send("SendMessage", `"parts":[{"text":"hi"}]`))
			return strings.Contains(string(answer), `"rule":"acl"`)
		})
	}
	for status, web := range map[int]*http.Client{http.StatusNotFound: {Transport: a2aBearer{stranger}}, http.StatusUnauthorized: stranger.http} {
		response, err := web.Get("https://" + hub.API + "/a2a/a2a-adder/.well-known/agent-card.json")
		check(t, err)
		if check(t, response.Body.Close()); response.StatusCode != status {
			t.Errorf("the card is answered with %d, want %d", response.StatusCode, status)
		}
	}
}
