// Tools finds operations, lists them for a model, and runs the tool call of a
// model's reply. The reply is written out here, so it needs no API key. Start
// `reach dev` and examples/provide, and then:
//
//	go run ./examples/tools
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/agent-reach/reach/sdk/reach"
)

const reply = `{"role": "assistant", "tool_calls": [
  {"id": "call_1", "type": "function", "function": {"name": "parcels__quote", "arguments": "{\"kg\": 3}"}}]}`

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

	toolbox, err := client.SearchTools(ctx, reach.SearchQuery{Query: "what does it cost to send a parcel", Limit: 3})
	if err != nil {
		return err
	}
	fmt.Println("tools:", toolbox.OpenAI())

	answers, err := toolbox.RunOpenAI(ctx, reach.JSON(reply))
	for _, answer := range answers {
		fmt.Println(answer.ToolCallID, "gave", answer.Content)
	}
	return err
}
