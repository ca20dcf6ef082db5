package reach

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// batchWidth is well within the calls in flight that a hub allows one connection.
const batchWidth = 1000

// Outcome is what became of one call of a batch: its result, or the error that [Client.Invoke] would give.
type Outcome struct {
	Result
	Err error
}

// Decode returns the call's error, or else decodes its response into response, which is a pointer or nil.
func (o Outcome) Decode(response any) error {
	if o.Err != nil {
		return o.Err
	}
	return decodeResponse(o.Result, response)
}

// Batch makes calls concurrently, up to 1,000 at a time, and returns their
// outcomes in order. Each is decided, audited and may fail alone.
func (c *Client) Batch(ctx context.Context, calls ...Call) []Outcome {
	outcomes := make([]Outcome, len(calls))
	concurrently(len(calls), func(i int) { outcomes[i].Result, outcomes[i].Err = c.Invoke(ctx, calls[i], nil) })
	return outcomes
}

func concurrently(n int, do func(i int)) {
	var group errgroup.Group
	group.SetLimit(batchWidth)
	for i := range n {
		group.Go(func() error {
			do(i)
			return nil
		})
	}
	_ = group.Wait() // None fails.
}
