package main

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestABadReplyFailsTheRun(t *testing.T) {
	var first []byte
	for name, request := range map[string]requester{
		"an error": func(context.Context, []byte) ([]byte, error) { return nil, errors.New("refused") },
		"another call's reply": func(_ context.Context, payload []byte) ([]byte, error) {
			if first == nil {
				first = bytes.Clone(payload)
			}
			return first, nil
		},
	} {
		g := &generator{load: load{PayloadBytes: 200}}
		if _, err := g.work(t.Context(), 1, request); err == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
	if len(first) != 200 || !jsontext.Value(first).IsValid() {
		t.Errorf("the payload is not 200 bytes of JSON: %s", first)
	}
}
