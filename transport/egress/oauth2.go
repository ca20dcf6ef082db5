package egress

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	fetchTimeout = 10 * time.Second
	// assumedLifetime is given to a token that states none.
	assumedLifetime = time.Hour
)

// oauth2Client asks one token endpoint for tokens by the client credentials grant.
type oauth2Client struct {
	credentials *Credentials
	tokenOrigin Origin
	dialer      Dialer
}

// oauth2Secrets are the values that a token is got with.
type oauth2Secrets struct{ clientSecret, roots string }

func newOAuth2Client(c *Credentials, dialer Dialer) (*oauth2Client, error) {
	tokenURL, err := url.Parse(c.auth.TokenURL)
	if err != nil {
		return nil, errors.New("auth.token_url is not a URL")
	}
	return &oauth2Client{c, OriginOf(tokenURL), dialer}, nil
}

// secrets asks about both hosts: whoever chooses where a token goes has the use of the secret.
func (o *oauth2Client) secrets() (s oauth2Secrets, err error) {
	c := o.credentials
	if _, err = c.secrets(c.auth.SecretID, Use{c.origin, UseWithEndpoint}); err != nil {
		return s, err
	}
	// Where the endpoint's CA is not bound to the token host, the system's roots serve.
	s.roots, _ = c.optional(c.caID, Use{o.tokenOrigin, UseWithTokenURL})
	s.clientSecret, err = c.secrets(c.auth.SecretID, Use{o.tokenOrigin, UseWithTokenURL})
	return s, err
}

func (o *oauth2Client) fetch(ctx context.Context, s oauth2Secrets) (proof Proof, lifetime time.Duration, err error) {
	security, err := o.credentials.newTLS(o.tokenOrigin, pems{roots: s.roots})
	if err != nil {
		return proof, 0, err
	}
	transport := &http.Transport{DialContext: o.dialer.DialContext, TLSClientConfig: security, DisableKeepAlives: true}
	defer transport.CloseIdleConnections() // It also ends a dial that nobody waits for.
	client := &http.Client{
		Transport: transport, Timeout: fetchTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	auth := o.credentials.auth
	grant := clientcredentials.Config{ClientID: auth.ClientID, ClientSecret: s.clientSecret, TokenURL: auth.TokenURL, Scopes: auth.Scopes}
	if auth.Audience != "" {
		grant.EndpointParams = url.Values{"audience": {auth.Audience}}
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return proof, 0, o.explain(err, NewRedactor(s.clientSecret))
	}
	if lifetime = assumedLifetime; !token.Expiry.IsZero() {
		lifetime = time.Until(token.Expiry)
	}
	if !httpguts.ValidHeaderFieldValue(token.AccessToken) || lifetime <= 0 {
		return proof, 0, wire.Refuse(wire.AllAgentsFailed, "auth.token_url gave a token that has expired or does not fit in a header")
	}
	return Proof{"Authorization", "Bearer " + token.AccessToken, NewRedactor(token.AccessToken, s.clientSecret)}, lifetime, nil
}

// explain never quotes the answer's body, which may hold the secret or a token.
func (o *oauth2Client) explain(err error, redactor *Redactor) *wire.Error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return wire.Refuse(refusal.Reason, "auth.token_url: %s", refusal.Message)
	}
	if network, ok := errors.AsType[*url.Error](err); ok {
		return wire.Refuse(wire.AllAgentsFailed, "cannot get a token from auth.token_url: %.256s",
			redactor.Failure([]byte(WithoutAddresses(network.Err).Error())))
	}
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return wire.Refuse(wire.AllAgentsFailed, "the answer of auth.token_url holds no access token; check the URL")
	}
	status := answer.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return wire.Refuse(wire.AllAgentsFailed, "auth.token_url answered HTTP %d; try again later", status)
	}
	return wire.Refuse(wire.PermissionDenied, "auth.token_url answered HTTP %d with the error %.64q; check token_url, client_id, scopes and the secret %s",
		status, redactor.Failure([]byte(answer.ErrorCode)), o.credentials.auth.SecretID)
}
