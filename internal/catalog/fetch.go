package catalog

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	fetchTimeout     = 10 * time.Second
	fetchHeaderBytes = 64 << 10
	schemaURLPointer = "/schema_url"
	// unavailable is the reason of a fetch that may succeed later, so clients try again.
	unavailable = wire.NoAvailableAgent
)

// fetchSchemas gives d the schemas at its schema_url, and checks the result.
func (c *Catalog) fetchSchemas(ctx context.Context, caller *wire.Caller, d *wire.Definition, stored *registry.Version, dialer egress.Dialer) error {
	c.uploads.dropAbandoned()
	body, err := c.startTransfer(caller)
	if err != nil {
		return err
	}
	defer body.end()
	roots, err := c.rootsFor(d, stored)
	if err == nil {
		err = download(ctx, dialer, roots, d.SchemaURL, body)
	}
	if err != nil {
		return fetchRefusal(err)
	}
	fetched, err := readSchemas(body.data, d)
	if err != nil {
		return registry.Invalid(schemaURLPointer, "%v", err)
	}
	fetched.giveTo(d)
	return fetched.blame(c.checkGrown(d, stored))
}

// rootsFor returns the ca_id of an endpoint at the origin of schema_url, or nil for the system's roots.
func (c *Catalog) rootsFor(d *wire.Definition, stored *registry.Version) (*x509.CertPool, error) {
	transports := []*wire.Transport{d.Transport}
	if d.Transport == nil && stored != nil {
		for _, endpoint := range stored.Endpoints {
			transports = append(transports, endpoint.Transport)
		}
	}
	address, err := url.Parse(d.SchemaURL)
	if err != nil {
		return nil, err
	}
	for _, t := range transports {
		if t == nil || t.CAID == "" {
			continue
		}
		if base, err := url.Parse(t.BaseURL); err == nil && egress.OriginOf(base) == egress.OriginOf(address) {
			return c.rootsOf(d.Service, base, t)
		}
	}
	return nil, nil
}

func (c *Catalog) rootsOf(service string, base *url.URL, t *wire.Transport) (*x509.CertPool, error) {
	credentials, err := egress.NewCredentials(base, wire.Endpoint{Transport: t}, c.Secrets(service), egress.Dialer{Guard: c.Guard})
	if err != nil {
		return nil, err
	}
	defer credentials.Close()
	config, err := credentials.TLS()
	if config == nil {
		return nil, err
	}
	return config.RootCAs, err
}

// download sends no credentials, so a redirect may lead wherever dialer does.
func download(ctx context.Context, dialer egress.Dialer, roots *x509.CertPool, address string, into io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json, application/yaml;q=0.9, */*;q=0.1")
	client := http.Client{Transport: &http.Transport{
		DialContext: dialer.DialContext, DisableKeepAlives: true, TLSHandshakeTimeout: fetchTimeout, MaxResponseHeaderBytes: fetchHeaderBytes,
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}}
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	_, err = io.Copy(into, response.Body)
	return err
}

// fetchRefusal keeps the reason of what the guard and the limits refused. All else is the server being down.
func fetchRefusal(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, whose query may hold a key
	}
	reason, cause := unavailable, fmt.Sprintf("it cannot be fetched: %v; check that the hubs can reach it", egress.WithoutAddresses(err))
	if refused, ok := errors.AsType[*wire.Error](err); ok {
		reason, cause = refused.Reason, refused.Message
	}
	refusal := registry.Invalid(schemaURLPointer, "%s", cause)
	worded := wire.Refuse(reason, "%s", refusal.Message)
	worded.Pointer = refusal.Pointer
	return worded
}

// keepSchemas gives d the schemas that were fetched from its schema_url before, and reports whether there were any.
func keepSchemas(d *wire.Definition, stored *registry.Version) bool {
	if stored == nil || stored.Definition.SchemaURL != d.SchemaURL {
		return false
	}
	earlier := map[string]schemaPair{}
	for _, capability := range stored.Definition.Capabilities {
		earlier[wire.FoldOperation(capability.Name)] = schemaPair{capability.Schema, capability.OutputSchema}
	}
	kept := make(schemas, len(d.Capabilities))
	for i, capability := range d.Capabilities {
		var known bool
		if kept[i], known = earlier[wire.FoldOperation(capability.Name)]; !known {
			return false // It would go unvalidated.
		}
	}
	kept.giveTo(d)
	return true
}
