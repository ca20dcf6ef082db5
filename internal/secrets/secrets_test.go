package secrets_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/secrets"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const value = "a-value-of-some-length.."

// region applies commands at once, and keeps them as a log would.
type region struct {
	*secrets.Secrets
	store *secrets.Store
	log   []byte
}

func (r *region) Propose(_ context.Context, command []byte) ([]byte, error) {
	r.log = append(r.log, command...)
	return r.store.Apply(0, command)
}

func newRegion(t *testing.T, key byte) *region {
	store, err := secrets.NewStore(bytes.Repeat([]byte{key}, 32))
	if err != nil {
		t.Fatal(err)
	}
	r := &region{store: store}
	r.Secrets = secrets.New(store, r)
	return r
}

func (r *region) set(t *testing.T, host, tokenHost string) error {
	binding := wire.SecretBinding{Service: "tool", Host: host, TokenHost: tokenHost}
	_, err := r.Set(t.Context(), wire.SecretSetting{ID: "key", SecretBinding: binding, Value: value + "\r\n"}, "admin")
	return err
}

func (r *region) gives(service, address string, purpose egress.Purpose) bool {
	u, _ := url.Parse(address)
	got, err := r.Of(service)("key", egress.Use{Origin: egress.OriginOf(u), Purpose: purpose})
	return err == nil && got == value
}

func TestBindings(t *testing.T) {
	r := newRegion(t, 1)
	for _, c := range []struct {
		host, tokenHost, url string
		purpose              egress.Purpose
		want                 bool
	}{
		{"Tool.test.", "", "http://tool.TEST:81", egress.SendToEndpoint, true},
		{"tool.test", "", "http://tool.test.other.test", egress.SendToEndpoint, false},
		{"tool.test:443", "", "https://tool.test", egress.SendToEndpoint, true},
		{"tool.test:443", "", "https://tool.test:444", egress.SendToEndpoint, false},
		{"https://tool.test/", "", "https://tool.test:8443", egress.SendToEndpoint, true},
		{"https://tool.test", "", "http://tool.test:443", egress.SendToEndpoint, false},
		{"::1", "", "http://[0::1]:80", egress.SendToEndpoint, true},
		{"tool.test", "", "http://tool.test", egress.UseWithTokenURL, true},
		{"tool.test", "", "http://login.test", egress.UseWithTokenURL, false},
		{"tool.test", "login.test", "http://login.test", egress.UseWithTokenURL, true},
		{"tool.test", "login.test", "http://tool.test", egress.UseWithEndpoint, true},
		{"tool.test", "login.test", "http://tool.test", egress.UseWithTokenURL, false},
		{"tool.test", "login.test", "http://tool.test", egress.SendToEndpoint, false},
		{"tool.test", "login.test", "http://login.test", egress.UseWithEndpoint, false},
	} {
		if err := r.set(t, c.host, c.tokenHost); err != nil || r.gives("tool", c.url, c.purpose) != c.want || r.gives("other", c.url, c.purpose) {
			t.Errorf("%+v does not hold: %v", c, err)
		}
	}
	for _, host := range []string{"", "*", "*.test", "a.test,b.test", "a b", "a.test/path", "me:pw@a.test", "a.test:", "a.test:0", "a.test:65536", "ftp://a.test"} {
		if err := r.set(t, host, ""); !errors.Is(err, wire.InvalidPayload) {
			t.Errorf("the host %q gave %v", host, err)
		}
	}
}

func TestStoredSecretsAreSealedToKeyAndBinding(t *testing.T) {
	r := newRegion(t, 1)
	var snapshot strings.Builder
	if err := errors.Join(r.set(t, "tool.test", ""), r.store.Snapshot()(&snapshot)); err != nil {
		t.Fatal(err)
	}
	if stored := snapshot.String() + string(r.log); strings.Contains(stored, value) || strings.Contains(stored, base64.StdEncoding.EncodeToString([]byte(value))) {
		t.Errorf("the value is in %s", stored)
	}
	restored := func(key byte, host string) bool {
		other := newRegion(t, key)
		if err := other.store.Restore(strings.NewReader(strings.Replace(snapshot.String(), "tool.test", host, 1))); err != nil {
			t.Fatal(err)
		}
		return other.gives("tool", "http://"+host, egress.SendToEndpoint)
	}
	if !restored(1, "tool.test") || restored(2, "tool.test") || restored(1, "edited.test") {
		t.Error("a snapshot must open with its own key and binding, and with no other")
	}
	if err := r.store.Restore(strings.NewReader("")); err != nil || len(r.List()) != 0 {
		t.Errorf("an empty snapshot left %v, %v", r.List(), err)
	}
}

func TestUnknownFormatsHalt(t *testing.T) {
	store := newRegion(t, 1).store
	for _, command := range []string{`{"format":2,"delete":"key"}`, `{"format":1}`, `{"format":1,"delete":"key","more":1}`} {
		if _, err := store.Apply(1, []byte(command)); err == nil {
			t.Errorf("%s was applied", command)
		}
	}
	if store.Restore(strings.NewReader(`{"format":2}`)) == nil {
		t.Error("a snapshot of format 2 was restored")
	}
}
