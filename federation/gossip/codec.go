package gossip

import (
	"bytes"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
)

// maxSummaryBytes bounds a summary's JSON, before compression and after.
const maxSummaryBytes = 32 << 20

// codec turns summaries into signed bodies and back. Its zstd halves work on
// whole buffers only, so they start no goroutines and need no closing.
type codec struct {
	signer  Signer
	encoder *zstd.Encoder
	decoder *zstd.Decoder
	// lastBytes is the size of the latest summary sealed. The next is about as large, and growing to that costs as much as writing it.
	lastBytes atomic.Int64
}

func newCodec(signer Signer) (*codec, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(256<<10))
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxSummaryBytes))
	if err != nil {
		return nil, err
	}
	return &codec{signer: signer, encoder: encoder, decoder: decoder}, nil
}

func (c *codec) seal(s *Summary) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, c.lastBytes.Load()*3/2))
	if err := json.MarshalWrite(buffer, s); err != nil {
		return nil, err
	}
	text := buffer.Bytes()
	if c.lastBytes.Store(int64(len(text))); len(text) > maxSummaryBytes {
		return nil, fmt.Errorf("summary has %d bytes and the limit is %d; register fewer capabilities", len(text), maxSummaryBytes)
	}
	return encodeBody(s.stamp(), c.encoder.EncodeAll(text, nil), c.signer)
}

func (c *codec) open(b body) (*Summary, error) {
	region, err := c.signer.Verify(b.signed, b.signature)
	if err != nil {
		return nil, fmt.Errorf("verify signature: %w", err)
	}
	if region != b.stamp.Region {
		return nil, fmt.Errorf("signed by another region, %q", region)
	}
	text, err := c.decoder.DecodeAll(b.compressed, nil)
	if err != nil {
		return nil, fmt.Errorf("decompress: %w", err)
	}
	var s Summary
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, err
	}
	if s.stamp() != b.stamp {
		return nil, errors.New("region or version differs from the header")
	}
	return &s, nil
}
