// Provide offers the service "parcels". Start `reach dev`, and then:
//
//	go run ./examples/provide
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/agent-reach/reach/sdk/reach"
)

type parcel struct {
	Kg float64 `json:"kg" description:"Gross weight in kilograms" reach:"required"`
}

type price struct {
	EUR float64 `json:"eur"`
}

func quote(ctx context.Context, p parcel) (price, error) {
	if p.Kg > 30 {
		return price{}, fmt.Errorf("%g kg is over the limit of 30", p.Kg)
	}
	if err := reach.Progress(ctx, "asking the carrier"); err != nil {
		return price{}, err
	}
	return price{EUR: 5 + 2*p.Kg}, nil
}

func main() {
	ctx := context.Background()
	client, err := reach.New(reach.Options{})
	if err != nil {
		log.Fatal(err)
	}
	_, err = client.Provide(ctx, reach.Definition{Service: "parcels", ACL: []string{"*"}},
		reach.Func("quote", quote, reach.WithDescription("The price of sending a parcel"), reach.Idempotent()))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Providing parcels.quote. Press Ctrl-C to stop.")
	if err := client.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
