package identity_test

import (
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
)

// Each case has a new keyring, since one that has seen a token before checks less of it.
func TestASlowClockIsAllowedFiveMinutesAndThenNamed(t *testing.T) {
	for behind, accepted := range map[time.Duration]bool{290 * time.Second: true, 310 * time.Second: false, 24 * time.Hour: false} {
		federation := identitytest.New(t, "us", "eu")
		us, key := federation.Authority("us"), newKey()
		agent := identity.Principal{Region: "us", Name: "ann", Generation: 1}
		_, err := federation.Keyring("eu", "eu-1").Authenticate(chainOf(us, agent, key, 0), tokenOf(us, agent, key, 0), time.Now().Add(-behind))
		if (err == nil) != accepted || err != nil && !strings.Contains(err.Error(), "clocks") {
			t.Errorf("%s behind: %v", behind, err)
		}
	}
}
