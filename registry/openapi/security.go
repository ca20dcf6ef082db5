package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// security is the scheme that the service's one secret belongs to.
type security struct {
	auth *wire.Auth
	// key is set for an API key.
	key *wire.HTTPKey
}

// requirements returns the alternatives of which a request must meet one.
func (r route) requirements(document *node) []*node {
	return cmp.Or(r.node.get("security"), document.get("security")).elements()
}

// chooseSecurity takes the scheme that was asked for, or else the one that most of the routes accept.
func (im *importer) chooseSecurity(routes []route) (security, error) {
	schemes := cmp.Or(im.document.get("components", "securitySchemes"), im.document.get("securityDefinitions")).edit()
	uses, scopes := make(map[string]int), make(map[[2]string]bool)
	for _, r := range routes {
		for _, requirement := range r.requirements(im.document) {
			for name, needed := range requirement.members() {
				uses[name]++
				for _, scope := range needed.elements() {
					scopes[[2]string{name, scope.string()}] = true
				}
			}
		}
	}
	names := slices.SortedStableFunc(slices.Values(schemes.names), func(a, b string) int { return uses[b] - uses[a] })
	switch {
	case im.SecretID == "":
		if len(uses) > 0 {
			im.note("The document asks for credentials (%.200s), and none are sent. Name a secret with --secret-id.", strings.Join(slices.Sorted(maps.Keys(uses)), ", "))
		}
		return security{}, nil
	case im.Scheme != "" && !slices.Contains(names, im.Scheme):
		return security{}, fmt.Errorf("the document has no security scheme %q; it has: %.200s", im.Scheme, cmp.Or(strings.Join(names, ", "), "none"))
	case len(names) == 0:
		im.note("The document has no security scheme, so the secret is sent as a bearer token.")
		return security{auth: &wire.Auth{Mode: wire.AuthBearer, SecretID: im.SecretID}}, nil
	}
	name := cmp.Or(im.Scheme, names[0])
	if im.Scheme == "" && len(names) > 1 {
		im.note("The secret is sent as the scheme %.64q says. Choose another with --security: %.200s.", name, strings.Join(names[1:], ", "))
	}
	scheme, err := dereference(schemes.get(name))
	if err != nil {
		return security{}, err
	}
	s, err := im.securityOf(scheme)
	for used := range scopes {
		if err == nil && s.auth.Mode == wire.AuthOAuth2 && used[0] == name && used[1] != "" {
			s.auth.Scopes = append(s.auth.Scopes, used[1])
			slices.Sort(s.auth.Scopes)
		}
	}
	return s, err
}

func (im *importer) securityOf(scheme *node) (security, error) {
	s := security{auth: &wire.Auth{Mode: wire.AuthBearer, SecretID: im.SecretID}}
	kind, how := strings.ToLower(scheme.get("type").string()), strings.ToLower(scheme.get("scheme").string())
	switch {
	case im.ClientID != "":
		written := cmp.Or(im.TokenURL, scheme.get("flows", "clientCredentials", "tokenUrl").string(), scheme.get("tokenUrl").string())
		base, err := url.Parse(im.BaseURL)
		if err == nil {
			base, err = base.Parse(written)
		}
		if err != nil || written == "" {
			return s, errors.New("the security scheme has no token URL for client credentials; give --token-url, or choose another with --security")
		}
		s.auth.Mode, s.auth.ClientID, s.auth.TokenURL = wire.AuthOAuth2, im.ClientID, base.String()
	case kind == "apikey":
		s.auth.Mode, s.key = wire.AuthHeader, &wire.HTTPKey{Name: scheme.get("name").string(), In: scheme.get("in").string()}
		if s.key.In == wire.InHeader {
			s.auth.Header = s.key.Name
		}
	case kind == "basic" || how == "basic":
		s.auth.Mode = wire.AuthBasic
	case kind == "mutualtls":
		s.auth = &wire.Auth{Mode: wire.AuthMTLS, CertID: im.SecretID}
	case kind == "oauth2" || kind == "openidconnect":
		im.note("The secret is sent as an access token. If it is a client secret, add --client-id.")
	case how != "bearer":
		s.auth.Mode, s.auth.Header = wire.AuthHeader, "Authorization"
		im.note("The secret is sent as the whole Authorization header, since hubs do not know the scheme %.32q.", cmp.Or(how, kind))
	}
	return s, nil
}
