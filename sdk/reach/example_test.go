package reach_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/agent-reach/reach/sdk/reach"
)

type Parcel struct {
	Kg float64 `json:"kg"`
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
	})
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
