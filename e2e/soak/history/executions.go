package history

import (
	"fmt"
	"time"
)

// Executions is the history of keys that may each run at most once: only with a payload
// that was sent and not refused, and with every answer coming from that one run.
type Executions struct{ log[execution] }

// Payload tells apart the requests that share a key. It is below 64.
type Payload uint8

// Run is one execution at a provider. Its serial is above zero, and no other run has it.
type Run struct {
	Payload Payload `json:"payload"`
	Serial  int64   `json:"serial"`
}

type execution struct {
	sent uint64 // a bit for each payload
	run  Run
}

// sent is a call that the provider may run, at any time from now on.
type sent Payload

func (e sent) apply(s execution) (execution, bool) { return execution{s.sent | 1<<e, s.run}, true }
func (e sent) String() string                      { return fmt.Sprintf("sent payload %d", e) }

type ran Run

func (e ran) apply(s execution) (execution, bool) {
	return execution{s.sent, Run(e)}, s.run == Run{} && s.sent&(1<<e.Payload) != 0
}
func (e ran) String() string { return fmt.Sprintf("run %d, of payload %d", e.Serial, e.Payload) }

type answered Run

func (e answered) apply(s execution) (execution, bool) { return s, e.Serial > 0 && s.run == Run(e) }
func (e answered) String() string {
	return fmt.Sprintf("payload %d answered by run %d", e.Payload, e.Serial)
}

// Call records a call that was answered with a run's serial, or ended with err.
// A refusal speaks for this call only, so it says nothing about the key.
func (x *Executions) Call(key string, payload Payload, serial int64, start, end time.Time, err error) {
	if !Refused(err) {
		x.add(key, start, start, sent(payload))
	}
	if err == nil {
		x.add(key, start, end, answered{payload, serial})
	}
}

// Ran records what a provider did.
func (x *Executions) Ran(key string, run Run, at time.Time) { x.add(key, at, at, ran(run)) }
