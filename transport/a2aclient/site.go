package a2aclient

import (
	"context"
	"net/http"
	"net/url"

	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

const peer outbound.Peer = "the agent"

func newSite(base *url.URL, config Config) (*outbound.Site, error) {
	return outbound.New(outbound.Config{
		Peer: peer, URL: base, Endpoint: config.Endpoint, Dialer: config.Dialer, Secrets: config.Secrets, Limits: config.Limits, FollowMoved: true,
	})
}

// visit makes one request, and has read take an answer whose status is a success.
func visit(ctx context.Context, site *outbound.Site, v outbound.Visit, read func(*outbound.Answer) error) (err error) {
	// JoinPath leaves the path below a bare origin without its leading slash.
	if v.URL, err = url.Parse(v.URL.String()); err != nil {
		return wire.Refuse(wire.AllAgentsFailed, "the agent's address is not a URL")
	}
	response, err := site.Do(ctx, v)
	if err != nil {
		return err
	}
	defer response.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return read(response)
	}
	_, failure := response.Failure()
	return failure
}
