package a2aclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

var errNotACard = errors.New("not an agent card")

// address is what a card says: who the agent is, and where and how to speak to it.
type address struct {
	card    a2a.Card
	cardURL *url.URL
	url     *url.URL
	tenant  string
	legacy  bool
}

// sentCard is a card of either version, as the agent serves it.
type sentCard struct {
	a2a.Card   `json:",embed"` //nolint:staticcheck // The linter does not know this option.
	Interfaces []a2a.Interface `json:"supportedInterfaces"`

	// The rest is of 0.3.
	URL        string `json:"url"`
	Transport  string `json:"preferredTransport"`
	Additional []struct {
		URL       string `json:"url"`
		Transport string `json:"transport"`
	} `json:"additionalInterfaces"`
}

// best returns the JSON-RPC interface of the newest version that is spoken.
func (c *sentCard) best() (a2a.Interface, bool) {
	offered := slices.Clone(c.Interfaces)
	if c.URL != "" {
		offered = append(offered, a2a.Interface{URL: c.URL, Binding: cmp.Or(c.Transport, a2a.BindingJSONRPC), Version: a2a.LegacyVersion})
	}
	for _, other := range c.Additional {
		offered = append(offered, a2a.Interface{URL: other.URL, Binding: other.Transport, Version: a2a.LegacyVersion})
	}
	for _, major := range []string{"1.", "0."} {
		for _, i := range offered {
			if strings.EqualFold(i.Binding, a2a.BindingJSONRPC) && strings.HasPrefix(cmp.Or(i.Version, a2a.Version)+".", major) {
				return i, true
			}
		}
	}
	return a2a.Interface{}, false
}

// places lists where the card may be, likeliest first.
func (a *Agent) places() (places []*url.URL) {
	if known := a.known.Load(); known != nil {
		places = append(places, known.cardURL)
	}
	if strings.HasSuffix(a.url.Path, ".json") {
		return []*url.URL{a.url}
	}
	below := func(base *url.URL) []*url.URL {
		return []*url.URL{base.JoinPath(a2a.CardPath), base.JoinPath(a2a.OldCardPath)}
	}
	if places = append(append(places, below(a.url)...), a.url); a.hasPath() {
		places = append(places, below(a.url.ResolveReference(&url.URL{Path: "/", RawQuery: a.url.RawQuery}))...)
	}
	return places
}

func (a *Agent) hasPath() bool { return strings.Trim(a.url.Path, "/") != "" }

// readCard finds the agent's card and reads it anew.
func (a *Agent) readCard(ctx context.Context) (*address, error) {
	var refusal error
	for _, place := range a.places() {
		sent, err := a.fetchCard(ctx, place)
		if err == nil {
			return a.adopt(sent, place)
		}
		if errors.Is(err, errNotACard) {
			continue
		}
		failure := wire.Classify(err)
		switch failure.Executed = wire.No; { // Whatever became of this request, no message was sent.
		case failure.Reason != wire.AgentError:
			return nil, failure
		case failure.Status == http.StatusUnauthorized || failure.Status == http.StatusForbidden:
			refusal = failure
		}
	}
	return nil, cmp.Or[error](refusal,
		wire.Refuse(wire.AllAgentsFailed, "there is no agent card at transport.url, or at %s below it or its origin; give the card's URL", a2a.CardPath))
}

func (a *Agent) fetchCard(ctx context.Context, place *url.URL) (sent sentCard, err error) {
	header := http.Header{"Accept": {jsonType}}
	header.Set(a2a.HeaderVersion, a2a.Version)
	err = visit(ctx, a.home, outbound.Visit{Method: http.MethodGet, URL: place, Header: header}, func(response *outbound.Answer) error {
		if response.IsEvents() {
			return errNotACard
		}
		body, err := response.ReadAll(ctx)
		if err != nil {
			return err
		}
		body = response.Redact(bytes.TrimPrefix(body, []byte("\uFEFF")))
		if json.Unmarshal(body, &sent) != nil || sent.URL == "" && len(sent.Interfaces) == 0 {
			return errNotACard
		}
		return nil
	})
	return sent, err
}

func (a *Agent) adopt(sent sentCard, place *url.URL) (*address, error) {
	chosen, ok := sent.best()
	target, err := place.Parse(chosen.URL)
	if !ok || err != nil || !isWeb(target) {
		return nil, wire.Refuse(wire.AllAgentsFailed, "the agent's card has no http or https address for JSON-RPC in A2A 1.0 or 0.3; have the agent offer one")
	}
	if target.User = nil; a.hasPath() && !strings.HasPrefix(place.Path, strings.TrimSuffix(a.url.Path, "/")) &&
		strings.Trim(target.Path, "/") != strings.Trim(a.url.Path, "/") {
		// The origin's card may be that of another agent than the one that was named.
		target = a.url
	}
	found := &address{card: sent.Card, cardURL: place, url: target, tenant: chosen.Tenant, legacy: strings.HasPrefix(chosen.Version, "0.")}
	a.known.Store(found)
	return found, nil
}

// address returns what the card said last, and reads it within the clock's time if it never was.
func (a *Agent) address(ctx context.Context, clock wire.Clock) (*address, error) {
	if known := a.known.Load(); known != nil {
		return known, nil
	}
	if clock.Limited() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, clock.Left())
		defer cancel()
	}
	return a.readCard(ctx)
}
