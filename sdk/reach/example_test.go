package reach_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/agent-reach/reach/sdk/reach"
)

type Parcel struct {
	Kg float64 `json:"kg" description:"Gross weight" reach:"required"`
}

type Price struct {
	EUR float64 `json:"eur"`
}

func ExampleClient_Provide() {
	ctx := context.Background()
	client, err := reach.New(reach.Options{Creds: "creds/shipping"})
	if err != nil {
		log.Fatal(err)
	}
	quote := reach.Func("quote", func(ctx context.Context, parcel Parcel) (Price, error) {
		log.Printf("%s asks about %g kg", reach.From(ctx), parcel.Kg)
		return Price{EUR: 5 + 2*parcel.Kg}, nil
	}, reach.WithDescription("The price of sending a parcel"), reach.Idempotent())
	if _, err := client.Provide(ctx, reach.Definition{Service: "shipping", ACL: []string{"checkout"}}, quote); err != nil {
		log.Fatal(err)
	}
	if err := client.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Invoke() {
	ctx := context.Background()
	client, err := reach.Connect(ctx, reach.Options{Creds: "creds/checkout"})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	var price Price
	result, err := client.Invoke(ctx, reach.Call{Service: "shipping", Operation: "quote", Payload: Parcel{Kg: 2}}, &price)
	switch {
	case errors.Is(err, reach.PermissionDenied):
		fmt.Println("ask to be added to the acl:", err)
	case err != nil:
		fmt.Println(err)
	default:
		fmt.Println(price.EUR, "EUR, from", result.Region)
	}
}

// The examples below use these as if they were set up.
var (
	ctx    = context.Background()
	client *reach.Client
)

func ExampleInvoke() {
	price, err := reach.Invoke[Price](ctx, client, reach.Call{Service: "shipping", Operation: "quote", Payload: Parcel{Kg: 2}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(price.EUR)
}

func ExampleClient_Batch() {
	light := reach.Call{Service: "shipping", Operation: "quote", Payload: Parcel{Kg: 1}}
	heavy := reach.Call{Service: "shipping", Operation: "quote", Payload: Parcel{Kg: 40}}
	for _, outcome := range client.Batch(ctx, light, heavy) {
		var price Price
		if err := outcome.Decode(&price); err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Println(price.EUR)
	}
}

func ExampleClient_Watch() {
	err := client.Watch(ctx, func(event reach.CatalogEvent) {
		for _, entry := range event.Added {
			fmt.Println(entry.Service, "offers", entry.Operations)
		}
	})
	log.Fatal(err)
}

func ExampleClient_Tools() {
	toolbox, err := client.Tools(ctx, "shipping")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(toolbox.Anthropic()) // Send these with the request to the model.

	reply := reach.JSON(`{"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"shipping__quote","input":{"kg":2}}]}`)
	results, err := toolbox.RunAnthropic(ctx, reply)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Content)
}

func ExampleToolName() {
	fmt.Println(reach.ToolName("shipping", "quote"))
	// Output: shipping__quote
}
