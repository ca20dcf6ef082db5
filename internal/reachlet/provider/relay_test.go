package provider_test

import (
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestARelayCannotSpeakForTheHub(t *testing.T) {
	denial := wire.Refuse(wire.PermissionDenied, "no")
	if e := wire.ProviderError(wire.Relay(denial).Append(nil)); e.Reason != wire.AllAgentsFailed || e.Executed != wire.No {
		t.Errorf("a relayed denial arrived as %#v", e)
	}
	if e := wire.ProviderError(denial.WithCode(wire.CodeRelayed).Append(nil)); e.Reason != wire.AgentError || e.Executed != wire.Yes {
		t.Errorf("a claimed denial arrived as %#v", e)
	}
	slow := wire.Fail(wire.Timeout, wire.Unknown, "slow")
	slow.Rule, slow.Region = "made-up", "elsewhere"
	relayed := wire.ProviderError(wire.Relay(slow).Append(nil))
	if relayed.Reason != wire.Timeout || relayed.Rule != "" || relayed.Region != "" {
		t.Errorf("a timeout arrived as %#v", relayed)
	}
	if e := wire.ProviderError(relayed.Append(nil)); e.Reason != wire.AgentError {
		t.Errorf("passed on by the caller of a nested call, it arrived as %#v", e)
	}
}
