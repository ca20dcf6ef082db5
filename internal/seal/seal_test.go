package seal_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/agent-reach/reach/internal/seal"
)

func TestAValueOpensOnlyWithItsKeyAndBinding(t *testing.T) {
	box, err := seal.New(bytes.Repeat([]byte{1}, 32))
	other, otherErr := seal.New(bytes.Repeat([]byte{2}, 32))
	if err = errors.Join(err, otherErr); err != nil {
		t.Fatal(err)
	}
	sealed := box.Seal([]byte("hunter2"), "shipping")
	if got, err := box.Open(sealed, "shipping"); err != nil || string(got) != "hunter2" || bytes.Contains(sealed, got) {
		t.Fatalf("got %q, %v from %q", got, err, sealed)
	}
	if _, err := box.Open(sealed, "billing"); !errors.Is(err, seal.ErrUnreadable) {
		t.Errorf("with another binding: %v", err)
	}
	if _, err := other.Open(sealed, "shipping"); !errors.Is(err, seal.ErrUnreadable) {
		t.Errorf("with another key: %v", err)
	}
}
