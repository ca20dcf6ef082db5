package adapter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/agent-reach/reach/transport/wire"
)

// What one run may cost. Counting steps stops a runaway recursion while it is
// still small; the clock stops a program whose steps are large.
const (
	jqTimeout    = time.Second
	baseSteps    = 2_000_000
	stepsPerByte = 50
	maxSteps     = 30_000_000
)

var errTooLong = errors.New("jq ran too long and was stopped; look for an endless loop, or send less")

type program struct{ code *gojq.Code }

func (p *program) run(ctx context.Context, value jsontext.Value, limits wire.Limits) (result jsontext.Value, err error) {
	input, err := decode(value)
	if err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			result, err = nil, fmt.Errorf("jq failed: %s", clip(fmt.Sprint(cause)))
		}
	}()
	timed, stop := context.WithTimeout(ctx, jqTimeout)
	defer stop()
	metered := &meter{Context: timed, done: timed.Done(), stop: stop, steps: min(baseSteps+stepsPerByte*len(value), maxSteps)}

	var only any
	count := 0
	for outputs := p.code.RunWithContext(metered, input); ; count++ {
		output, ok := outputs.Next()
		if !ok {
			break
		}
		if failure, failed := output.(error); failed {
			switch {
			case ctx.Err() != nil:
				return nil, ctx.Err()
			case timed.Err() != nil:
				return nil, errTooLong
			}
			return nil, describe(failure)
		}
		if only = output; count > 0 {
			return nil, errors.New("jq gave more than one result; collect them with [ ]")
		}
	}
	if count == 0 {
		return nil, errors.New("jq gave no result; it must give exactly one")
	}
	return encode(only, limits, len(value))
}

// meter is a context that ends after a number of steps: gojq asks for Done before each one.
type meter struct {
	context.Context
	done  <-chan struct{}
	stop  func()
	steps int
}

func (m *meter) Done() <-chan struct{} {
	if m.steps--; m.steps == 0 {
		m.stop()
	}
	return m.done
}

// describe words a program's failure. The error's own text would spell out a raised value, of any size.
func describe(failure error) error {
	raised, ok := errors.AsType[gojq.ValueError](failure)
	if !ok {
		return errors.New("jq: " + clip(failure.Error()))
	}
	text, ok := raised.Value().(string)
	if !ok {
		text = "stopped with " + gojq.Preview(raised.Value())
	}
	return errors.New("jq: " + clip(text))
}
