package rpc_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

var megabyte = `"` + strings.Repeat("x", 1<<20) + `"`

func batch(calls ...string) string {
	return request(1, wire.MethodBatch, `{"calls":`+array(calls...)+`}`)
}

// A connection and a lone exchange give the same answers.
func TestAnswers(t *testing.T) {
	for name, test := range map[string]struct {
		frame string
		want  []string
	}{
		"call":               {invoke(`"a"`, "echo", `{ "n":9007199254740993 }`), []string{`"id":"a"`, `"response":{ "n":9007199254740993 }`}},
		"null id":            {invoke("null", "echo", "1"), []string{`"id":null`, `"response":1`}},
		"notification":       {invoke(nil, "echo", "1"), nil},
		"bad notification":   {request(nil, "nothing", "{}"), nil},
		"malformed":          {`{"id":1,`, []string{`"id":null`, `-32700`}},
		"unknown method":     {request(1, "nothing", "{}"), []string{`"id":1`, `-32601`}},
		"method of hubs":     {request(1, wire.MethodForward, "{}"), []string{`-32601`}},
		"duplicate key":      {invoke(5, "echo", `{"a":1,"a":2}`), []string{`"id":5`, `invalid_payload`, `"executed":"no"`, `/params/payload/a`}},
		"array":              {array(invoke(1, "slow", "1"), invoke(nil, "echo", "2"), "7", invoke(3, "echo", "3")), []string{`[{`, `"response":1`, `-32600`, `"response":3`}},
		"silent array":       {array(invoke(nil, "echo", "1")), nil},
		"empty array":        {`[]`, []string{`"id":null`, `-32600`}},
		"long array":         {array(slices.Repeat([]string{invoke(1, "hold", "1")}, 11)...), []string{`batch_calls`, `too_large`}},
		"batch":              {batch(params("slow", "1"), "7", params("echo", "3")), []string{`"results":[{"result":{"response":1`, `{"error":`, `"response":3`}},
		"empty batch":        {batch(), []string{`"results":[]`}},
		"batch without list": {request(1, wire.MethodBatch, `{}`), []string{`invalid_payload`}},
		"long batch":         {batch(slices.Repeat([]string{params("hold", "1")}, 11)...), []string{`batch_calls`, `too_large`}},
	} {
		t.Run(name, func(t *testing.T) {
			withConn(t, func(t *testing.T, e *end) {
				e.send(test.frame)
				exchanged := rpc.Exchange(t.Context(), e.service(), new(wire.Decoder), []byte(test.frame), nil, nil)
				if test.want != nil {
					e.expect(test.want...)
					wantParts(t, string(exchanged), test.want...)
				} else if len(exchanged) > 0 {
					t.Errorf("Exchange answered %s", exchanged)
				}
				e.send(invoke(99, "echo", "0"))
				e.expect(`"id":99`, `"response":0`)
				e.expectNothing()
			})
		})
	}
}

func TestProgressPrecedesTheAnswer(t *testing.T) {
	withConn(t, func(_ *testing.T, e *end) {
		e.send(invoke(1, "report", "[1, 2]"))
		e.expect(wire.MethodProgress, `{"id":1,"data":[1, 2]}`)
		e.expect(`"result"`)
		e.send(request(2, wire.MethodExecute, params("mute", "1")))
		e.expect(wire.MethodProgress, `"data":null`)
		e.expect(`"result":null`)
	})
}

func TestCancelAndDisconnectReachTheHandler(t *testing.T) {
	withConn(t, func(_ *testing.T, e *end) {
		e.send(invoke(1, "hold", "1"))
		e.send(array(invoke(2, "hold", "1")))
		e.send(request(3, wire.MethodBatch, `{"calls":[`+params("hold", "1")+`]}`))
		e.expectRunning(3)
		e.send(request(nil, wire.MethodCancel, `{"id":1}`))
		e.expect(`"id":1`, `cancelled`)
		e.send(request(4, wire.MethodCancel, `{"id":"unknown"}`))
		e.expect(`"id":4`, `"result"`)
		e.expectRunning(2)
		_ = e.pipe.Close()
		e.expectRunning(0)
	})
}

func TestCallsPastTheLimitAreRefusedUntilOneEnds(t *testing.T) {
	withConn(t, func(_ *testing.T, e *end) {
		for id := range 8 {
			e.send(invoke(id, "hold", "1"))
		}
		e.send(invoke(8, "echo", "1"))
		e.expect(`"id":8`, `calls_in_flight`, `overloaded`, `"executed":"no"`)
		e.send(request(nil, wire.MethodCancel, `{"id":0}`))
		e.expect(`"id":0`)
		e.send(invoke(9, "echo", "1"))
		e.expect(`"id":9`, `"result"`)
	})
}

func TestAnArrayThatFillsTheLimitDoesNotStopTheReader(t *testing.T) {
	withConn(t, func(_ *testing.T, e *end) {
		e.send(array(slices.Repeat([]string{invoke(1, "hold", "1")}, 9)...))
		e.expectRunning(8)
		e.send(request(nil, wire.MethodCancel, `{"id":1}`))
		e.expect(`cancelled`, `overloaded`)
	})
}

func TestASlowReaderIsWaitedForThenDropped(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		for id := range 3 {
			e.send(invoke(id, "echo", megabyte))
		}
		for range 3 {
			e.expect(`"result"`)
		}
		for id := range 5 {
			e.send(invoke(id, "echo", megabyte))
		}
		if e.Err() == nil {
			t.Error("the connection outlived its backlog")
		}
	})
}

func TestCloseSendsWhatIsQueued(t *testing.T) {
	withConn(t, func(_ *testing.T, e *end) {
		e.send(invoke(1, "echo", "1"))
		e.send(invoke(2, "echo", "2"))
		go e.Close()
		synctest.Wait()
		e.expect(`"id":1`)
		e.expect(`"id":2`)
	})
}

func TestBulkyValuesAreAttachedOnlyOnceAgreed(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		bulky := `"` + strings.Repeat("x", 4096) + `"`
		const call = `{"jsonrpc":"2.0","id":1,"method":"reach.call.invoke","params":{"payload":`
		e.send(call + bulky + "}}")
		e.expect(`"response":` + bulky)

		e.send(`{"jsonrpc":"2.0","id":2,"method":"reach.session.attachments"}`)
		e.expect(`"id":2,"result"`)
		e.send(call + "{}}}\x00" + bulky)
		message, attachment, _ := strings.Cut(<-e.pipe.out, "\x00")
		if wantParts(t, message, `"response":null`); attachment != bulky {
			t.Errorf("the attachment is %.80q", attachment)
		}
	})
}
