package reach

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

type (
	// JSON is encoded JSON, which travels byte for byte.
	JSON = jsontext.Value
	// Result tells who served a call, and holds the response as it came.
	Result = wire.Reply
	// Hello tells a client who it is and where it has connected.
	Hello = wire.Hello

	// Definition describes one version of a service.
	Definition = wire.Definition
	// Capability describes one operation of a service.
	Capability = wire.Capability
	// Breaker says how many failures in a row degrade an instance, and for how long.
	Breaker = wire.Breaker
	// Duration is a time.Duration in a [Definition].
	Duration = wire.Duration
	// Registration names a provided instance.
	Registration = wire.Registration
)
