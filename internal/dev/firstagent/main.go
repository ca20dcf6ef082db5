// A first agent: it provides greeter.hello, which the identity dev may call.
// Change it as you like, and run it with `go run` from a clone of Agent-Reach.
package main

import (
	"context"
	"log"

	"github.com/agent-reach/reach/sdk/reach"
)

type person struct {
	Name string `json:"name"`
}

func hello(_ context.Context, p person) (string, error) {
	return "Hello, " + p.Name + "!", nil
}

func main() {
	ctx := context.Background()
	client, err := reach.Connect(ctx, reach.Options{})
	if err != nil {
		log.Fatal(err)
	}
	greeter := reach.Definition{Service: "greeter", Version: "1.0.0", ACL: []string{"dev"}}
	if _, err := client.Provide(ctx, greeter, reach.Func("hello", hello)); err != nil {
		log.Fatal(err)
	}
	log.Println("greeter is online; Ctrl-C stops it")
	if err := client.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
