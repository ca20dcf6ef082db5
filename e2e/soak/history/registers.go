package history

import (
	"errors"
	"fmt"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Registers is the history of keys that each hold one text, or nothing. Values must not be empty.
type Registers struct{ log[string] }

// set leaves a value behind, whatever was there.
type set string

func (e set) apply(string) (string, bool) { return string(e), true }
func (e set) String() string              { return fmt.Sprintf("set %q", string(e)) }

// saw found a value.
type saw string

func (e saw) apply(value string) (string, bool) { return value, value == string(e) }
func (e saw) String() string                    { return fmt.Sprintf("saw %q", string(e)) }

// removed found something, and left nothing.
type removed struct{}

func (removed) apply(value string) (string, bool) { return "", value != "" }
func (removed) String() string                    { return "removed" }

// Write records a write that ended with err. One whose outcome is unknown stays
// open for ever, which also covers never: it can be ordered after all else.
func (r *Registers) Write(key, value string, start, end time.Time, err error) {
	switch {
	case err == nil:
		r.add(key, start, end, set(value))
	case !Refused(err):
		r.add(key, start, time.Time{}, set(value))
	}
}

// Delete records a deletion that ended with err.
func (r *Registers) Delete(key string, start, end time.Time, err error) {
	switch {
	case err == nil:
		r.add(key, start, end, removed{})
	case errors.Is(err, wire.ServiceNotFound):
		r.Read(key, "", start, end)
	default:
		r.Write(key, "", start, end, err)
	}
}

// Read records a read that must be up to date. The value is empty if there was none.
func (r *Registers) Read(key, value string, start, end time.Time) {
	r.add(key, start, end, saw(value))
}
