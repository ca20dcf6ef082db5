package router

import (
	"crypto/hmac"
	"crypto/sha256"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// pin narrows a call about an A2A task or context to the instance that holds it.
// Whether the caller owns the id is checked where the agent is called.
func (f *flight) pin() {
	call := f.call
	service, operation := call.Service, call.Operation
	if dot := strings.LastIndexByte(call.Capability, '.'); dot >= 0 {
		service, operation = call.Capability[:dot], call.Capability[dot+1:]
	}
	if !wire.IsA2AOperation(operation) {
		return
	}
	subject := wire.A2ASubject(call.Payload)
	if home, ok := wire.A2AHomeOf(subject); !ok {
		f.conversation = subject
	} else if home.Service == service {
		call.Region, call.Version, f.pinned = home.Region, home.Version, home.Instance
	}
}

// SignA2AWith sets the region's key, from which each A2A service gets its own for the ids that it hands out.
func (r *Router) SignA2AWith(key []byte) { r.a2aKey.Store(&key) }

// metaFor tells an A2A provider which instance it is and what to sign with, so that its ids lead back to it.
func (f *flight) metaFor(t *target, instance string) jsontext.Value {
	if !wire.IsA2AOperation(t.Name) {
		return f.call.Meta
	}
	meta := wire.ReadA2AMeta(f.call.Meta)
	if !t.isA2A() && meta.Key == nil {
		return f.call.Meta
	}
	meta.Home = wire.A2AHome{Region: f.Region, Service: t.definition.Service, Version: t.definition.Version, Instance: instance}.String()
	meta.Key = nil
	if key := f.a2aKey.Load(); key != nil {
		mac := hmac.New(sha256.New, *key)
		mac.Write([]byte(t.definition.Service))
		meta.Key = mac.Sum(nil)
	}
	return meta.Encode()
}

func (t *target) isA2A() bool { return len(t.definition.A2ACard) > 0 }
