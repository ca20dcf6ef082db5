// Call makes one call and a batch. Start `reach dev` and examples/provide, and then:
//
//	go run ./examples/call
package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/agent-reach/reach/sdk/reach"
)

type price struct {
	EUR float64 `json:"eur"`
}

func quote(kg float64) reach.Call {
	return reach.Call{Service: "parcels", Operation: "quote", Payload: map[string]float64{"kg": kg}}
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := reach.Connect(ctx, reach.Options{})
	if err != nil {
		return err
	}
	defer client.Close()

	call := quote(2)
	call.OnProgress = func(data reach.JSON) { fmt.Println("progress:", data) }
	p, err := reach.Invoke[price](ctx, client, call)
	if errors.Is(err, reach.ServiceNotFound) || errors.Is(err, reach.NoAvailableAgent) {
		return fmt.Errorf("start examples/provide first: %w", err)
	} else if err != nil {
		return err
	}
	fmt.Println(p.EUR, "EUR")

	for _, outcome := range client.Batch(ctx, quote(10), quote(500)) {
		if err := outcome.Decode(&p); err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(p.EUR, "EUR, from region", outcome.Region)
	}
	return nil
}
