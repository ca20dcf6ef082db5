// Goagent is the agent of ../README.md, written with the Go SDK. It uses
// nothing else of this module, so that it also builds outside it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/agent-reach/reach/sdk/reach"
)

type message struct {
	N     int64  `json:"n"`
	Text  string `json:"text"`
	Extra any    `json:"extra"`
}

type journey struct {
	Route []string `json:"route"`
}

type order struct {
	Service   string     `json:"service"`
	Operation string     `json:"operation"`
	Payload   reach.JSON `json:"payload"`
	Cancel    bool       `json:"cancel"`
}

type outcome struct {
	Progress []reach.JSON   `json:"progress"`
	Response reach.JSON     `json:"response,omitzero"`
	Reason   reach.Reason   `json:"reason,omitzero"`
	Executed reach.Executed `json:"executed,omitzero"`
}

type agent struct {
	name   string
	client *reach.Client
}

func echo(_ context.Context, m message) (message, error) { return m, nil }

func fail(context.Context, struct{}) (any, error) { return nil, errors.New("库存不足") }

func count(ctx context.Context, _ struct{}) (string, error) {
	return "done", errors.Join(reach.Progress(ctx, 1), reach.Progress(ctx, 2), reach.Progress(ctx, 3))
}

func wait(ctx context.Context, _ struct{}) (any, error) {
	err := reach.Progress(ctx, "waiting")
	<-ctx.Done()
	fmt.Println("cancelled")
	return nil, errors.Join(err, ctx.Err())
}

func (a agent) nest(ctx context.Context, j journey) (rest []string, err error) {
	if len(j.Route) > 0 {
		rest, err = reach.Invoke[[]string](ctx, a.client, reach.Call{Service: j.Route[0], Operation: "nest", Payload: journey{j.Route[1:]}})
	}
	return append([]string{a.name}, rest...), err
}

func (a agent) relay(_ context.Context, o order) (out outcome, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	out.Response, err = reach.Invoke[reach.JSON](ctx, a.client, reach.Call{
		Service: o.Service, Operation: o.Operation, Payload: o.Payload,
		OnProgress: func(data reach.JSON) {
			if out.Progress = append(out.Progress, data); o.Cancel {
				cancel()
			}
		},
	})
	if failure, ok := errors.AsType[*reach.Error](err); ok {
		out.Reason, out.Executed, err = failure.Reason, failure.Executed, nil
	}
	return out, err
}

func main() {
	ctx := context.Background()
	client, err := reach.New(reach.Options{})
	if err != nil {
		log.Fatal(err)
	}
	a := agent{os.Args[1], client}
	fmt.Println("started")
	_, err = client.Provide(ctx, reach.Definition{Service: a.name, ACL: []string{"*@*"}},
		reach.Func("echo", echo), reach.Func("fail", fail), reach.Func("count", count),
		reach.Func("wait", wait), reach.Func("nest", a.nest), reach.Func("relay", a.relay))
	if err != nil {
		log.Fatal(err)
	}
	if err := client.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
