package registry

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/net/http/httpguts"
)

// checkAuth spells the mode in its one way, and drops an auth that says nothing.
func checkAuth(e *wire.Endpoint, https bool) error {
	a := e.Auth
	if a == nil {
		return nil
	}
	modes := []string{wire.AuthNone, wire.AuthBearer, wire.AuthHeader, wire.AuthBasic, wire.AuthOAuth2, wire.AuthMTLS}
	i := slices.IndexFunc(modes, func(mode string) bool { return strings.EqualFold(mode, a.Mode) })
	if i < 0 {
		return Invalid("/auth/mode", "give one of %s", strings.Join(modes, ", "))
	}
	a.Mode = modes[i]
	if err := checkAuthKeys(a); err != nil {
		return err
	}
	switch {
	case a.Mode == wire.AuthNone:
		e.Auth = nil
		return nil
	case e.Transport == nil:
		return Invalid("/auth", "auth is for an endpoint that hubs dial; add a transport, or leave auth out")
	case a.CertID != "" && !https:
		return Invalid("/auth/cert_id", "a client certificate needs an https endpoint; change transport.base_url")
	case a.Header != "" && (!httpguts.ValidHeaderFieldName(a.Header) || wire.ReservedHeader(a.Header)):
		return Invalid("/auth/header", "give only a header's name, such as X-API-Key, and not one that the hub sets itself")
	case strings.Contains(a.Username, ":"):
		return Invalid("/auth/username", "a user name cannot hold a colon; the password belongs in the secret")
	case a.Mode == wire.AuthOAuth2:
		return checkOAuth2(a)
	}
	return nil
}

// checkAuthKeys wants the keys that the mode needs, and refuses those that it would ignore.
func checkAuthKeys(a *wire.Auth) error {
	oauth2, secret := a.Mode == wire.AuthOAuth2, a.Mode != wire.AuthNone && a.Mode != wire.AuthMTLS
	for _, key := range []struct {
		name                   string
		given, allowed, needed bool
	}{
		{"cert_id", a.CertID != "", a.Mode != wire.AuthNone, a.Mode == wire.AuthMTLS},
		{"secret_id", a.SecretID != "", secret, secret},
		{"header", a.Header != "", a.Mode == wire.AuthHeader, false},
		{"username", a.Username != "", a.Mode == wire.AuthBasic, false},
		{"token_url", a.TokenURL != "", oauth2, oauth2},
		{"client_id", a.ClientID != "", oauth2, oauth2},
		{"scopes", len(a.Scopes) > 0, oauth2, false},
		{"audience", a.Audience != "", oauth2, false},
	} {
		switch {
		case key.needed && !key.given:
			return Invalid("/auth/"+key.name, "the mode %s needs %s; add it", a.Mode, key.name)
		case key.given && !key.allowed:
			return Invalid("/auth/"+key.name, "the mode %s does not use %s; remove it, or change the mode", a.Mode, key.name)
		}
	}
	if err := wire.CheckSecretID(a.SecretID); err != nil && a.SecretID != "" {
		return Invalid("/auth/secret_id", "%v", err)
	}
	if err := wire.CheckSecretID(a.CertID); err != nil && a.CertID != "" {
		return Invalid("/auth/cert_id", "%v", err)
	}
	return nil
}

func checkOAuth2(a *wire.Auth) error {
	u, err := url.Parse(a.TokenURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return Invalid("/auth/token_url", "give an http or https URL without credentials, such as https://login.internal/token")
	}
	if i := slices.IndexFunc(a.Scopes, func(scope string) bool { return strings.TrimSpace(scope) == "" }); i >= 0 {
		return Invalid(fmt.Sprintf("/auth/scopes/%d", i), "a scope cannot be empty; remove it")
	}
	return nil
}
