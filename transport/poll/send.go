package poll

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

// WriteFrames returns once the hub has acknowledged the messages. Later ones gather meanwhile.
func (c *Client) WriteFrames(frames [][]byte) error {
	for len(frames) > 0 {
		batch, count := pack(frames, c.batchBytes)
		repeated, err := c.post(batch)
		if refused, ok := errors.AsType[*Refused](err); ok && refused.Status == http.StatusRequestEntityTooLarge {
			switch {
			case count == 1:
				err = c.refuse(frames[0], repeated)
			case !repeated: // Or the hub might hold this number's first content.
				c.batchBytes = len(batch) / 2
				continue
			}
		}
		if err != nil {
			return err
		}
		frames = frames[count:]
	}
	return nil
}

func (c *Client) post(batch []byte) (repeated bool, err error) {
	address := fmt.Sprintf("%s?seq=%d", c.url, c.sent+1)
	if _, repeated, err = c.up.insist(http.MethodPost, address, batch, budget.TransferTime(len(batch))); err == nil {
		c.sent++
	}
	return repeated, err
}

// refuse fails the one call whose message a proxy finds too large, and keeps the connection.
func (c *Client) refuse(frame []byte, repeated bool) error {
	var m wire.Message
	new(wire.Decoder).Decode(frame, &m)
	refusal := wire.Refuse(wire.TooLarge,
		"a proxy refused a message of %d bytes with HTTP status 413; send less, or raise its limit (client_max_body_size in nginx)", len(frame))
	if repeated {
		refusal.Executed = wire.Unknown
	}
	// The batch's number is used up in any case, since an earlier attempt may have taken it.
	var inItsPlace []byte
	if m.IsResponse {
		refusal.Executed = wire.Yes
		inItsPlace = errorBatch(&m, refusal)
	}
	if _, err := c.post(inItsPlace); err != nil || m.IsResponse || m.ID == nil {
		return err
	}
	select {
	case c.arrivals <- errorBatch(&m, refusal):
		return nil
	case <-c.ctx.Done():
		return errClosed
	}
}

func errorBatch(m *wire.Message, e *wire.Error) []byte {
	batch, _ := pack([][]byte{wire.AppendError(nil, m.ID, e)}, batchBytes)
	return batch
}
