package api

import (
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func TestAPeerVouchesOnlyForItsOwnRegion(t *testing.T) {
	f := identitytest.New(t, "us", "eu", "ap")
	s := &Server{Parts: Parts{Region: "us", Keys: f.Keyring("us", "us-1"), View: registry.NewStore().View}}
	s.Revocations = revocation.New(revocation.Config{Region: "us", View: s.View})
	token := func(region, name string, ttl time.Duration) string {
		token, _, err := f.Authority(region).IssueToken(identity.Principal{Region: region, Name: name, Generation: 1}, nil, ttl)
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	ann := func(region string, generation uint64, token string) *wire.Caller {
		return &wire.Caller{Name: "ann", Region: region, Generation: generation, Token: token}
	}
	for name, c := range map[string]struct {
		caller   *wire.Caller
		accepted bool
	}{
		"its own identity":                {ann("eu", 1, ""), true},
		"a third region's, with a token":  {ann("ap", 1, token("ap", "ann", 0)), true},
		"ours, with a token":              {ann("us", 1, token("us", "ann", 0)), true},
		"a third region's, without":       {ann("ap", 1, ""), false},
		"ours, without":                   {ann("us", 1, ""), false},
		"with a namesake's token":         {ann("ap", 1, token("eu", "ann", 0)), false},
		"with another identity's token":   {ann("ap", 1, token("ap", "bob", 0)), false},
		"with an earlier holder's token":  {ann("ap", 2, token("ap", "ann", 0)), false},
		"with an expired token":           {ann("ap", 1, token("ap", "ann", -time.Hour)), false},
		"its own, of a voided generation": {ann("eu", 0, ""), false},
		"nobody":                          {nil, false},
	} {
		if refusal := s.checkVouched(peer.Hub{Region: "eu", Node: "eu-1"}, c.caller); (refusal == nil) != c.accepted {
			t.Errorf("%s: %v", name, refusal)
		}
	}
}
