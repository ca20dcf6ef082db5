package wire_test

import (
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestParamsThatDoNotFitAreExplainedWithoutGoTypes(t *testing.T) {
	for params, want := range map[string]string{
		`[]`:               "",
		`{"timeout":"2s"}`: "",
		`{"timeout":null}`: "",
		`[1]`:              "they must be an object",
		`{"limt":1}`:       `the key at "/limt" is unknown`,
		`{"limit":"1"}`:    `the value at "/limit" has the wrong type`,
		`{"timeout":2000}`: `at "/timeout": "2000" is not a duration; write a number and its unit`,
	} {
		var into struct {
			Limit   int           `json:"limit"`
			Timeout wire.Duration `json:"timeout"`
		}
		err := (&wire.Request{Method: "m", Params: []byte(params)}).Decode(&into)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", params, err, want)
		}
	}
}
