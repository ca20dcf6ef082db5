package invite_test

import (
	"crypto/tls"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/internal/invite"
)

func newCode(t testing.TB, f *identitytest.Federation) invite.Code {
	code, err := invite.New("us", []string{"hub-1:8080", "[::1]:443"}, f.Keyring("us", "us-9").RootsPEM())
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestACodeSurvivesWrappingButNotDamage(t *testing.T) {
	code := newCode(t, identitytest.New(t, "us"))
	text := code.Encode()
	read, err := invite.Parse("\uFEFF " + text[:60] + "\r\n" + text[60:] + "\n")
	if err != nil || read.Secret != code.Secret || !slices.Equal(read.Hubs, code.Hubs) || read.Encode() != text {
		t.Fatalf("%+v, %v", read, err)
	}
	for i := range text {
		for _, damaged := range []string{text[:i], text[:i] + "!" + text[i+1:]} {
			if _, err := invite.Parse(damaged); err == nil || strings.Contains(err.Error(), code.Secret) {
				t.Fatalf("damage at %d: %v", i, err)
			}
		}
	}
}

func TestOnlyAHubOfItsRegionIsTrusted(t *testing.T) {
	ours := identitytest.New(t, "us", "eu")
	code, err := invite.Parse(newCode(t, ours).Encode())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := identitytest.Handshake(t, ours.Keyring("us", "us-1").APIServerTLS(), code.TLS()); err != nil {
		t.Fatal(err)
	}
	dir := ours.Credentials("us", "agent")
	agent, err := tls.LoadX509KeyPair(filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"))
	if err != nil {
		t.Fatal(err)
	}
	for name, server := range map[string]*tls.Config{
		"another federation": identitytest.New(t, "us").Keyring("us", "us-1").APIServerTLS(),
		"another region":     ours.Keyring("eu", "eu-1").APIServerTLS(),
		"an agent":           {Certificates: []tls.Certificate{agent}},
	} {
		if _, err := identitytest.Handshake(t, server, code.TLS()); !errors.Is(err, invite.ErrNotItsHub) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(newCode(f, identitytest.New(f, "us")).Encode())
	f.Add("reach1.....")
	f.Fuzz(func(t *testing.T, text string) {
		if code, err := invite.Parse(text); err == nil {
			if again, err := invite.Parse(code.Encode()); err != nil || again.Secret != code.Secret {
				t.Fatalf("%q does not survive a round trip: %v", text, err)
			}
		}
	})
}
