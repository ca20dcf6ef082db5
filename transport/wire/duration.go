package wire

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Duration is a time.Duration that files and messages write as "30s".
type Duration time.Duration

// Or returns d, or fallback if d is not set.
func (d Duration) Or(fallback time.Duration) time.Duration {
	if d == 0 {
		return fallback
	}
	return time.Duration(d)
}

// MarshalText writes d as "1m30s".
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads a duration with its unit.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration; write a number and its unit, such as 500ms, 30s or 5m", text)
	}
	*d = Duration(parsed)
	return nil
}

// UnmarshalJSONFrom gives a bare number the same advice as any other text without a unit.
func (d *Duration) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	return d.UnmarshalText([]byte(token.String()))
}
