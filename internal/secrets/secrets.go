// Package secrets holds the credentials that a region's hubs use upstream. A
// value is sealed before it is proposed, and comes out only for the service and
// the host that it is bound to.
package secrets

import (
	"context"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

// Machine is the store's name in the Raft log.
const Machine = "secrets"

// Log writes to the store on every hub of the region.
type Log interface {
	Propose(ctx context.Context, command []byte) ([]byte, error)
}

// Secrets are one region's secrets.
type Secrets struct {
	store *Store
	log   Log
}

// New returns the secrets of a store that log replicates.
func New(store *Store, log Log) *Secrets { return &Secrets{store, log} }

// Set makes or replaces a secret, and returns once every healthy hub uses it.
func (s *Secrets) Set(ctx context.Context, setting wire.SecretSetting, by string) (wire.SecretInfo, error) {
	if err := checkSetting(setting); err != nil {
		return wire.SecretInfo{}, err
	}
	value, err := egress.SecretText([]byte(setting.Value))
	if err != nil {
		return wire.SecretInfo{}, invalid("value", err)
	}
	info := wire.SecretInfo{ID: setting.ID, SecretBinding: setting.SecretBinding, SetAt: time.Now().UTC().Truncate(time.Second), SetBy: by}
	return info, s.propose(ctx, command{Set: &record{info, s.store.box.Seal([]byte(value), sealedFor(info))}})
}

// Delete removes a secret. Calls that need it fail from then on.
func (s *Secrets) Delete(ctx context.Context, id string) error {
	if err := wire.CheckSecretID(id); err != nil {
		return invalid("id", err)
	}
	return s.propose(ctx, command{Delete: id})
}

func (s *Secrets) propose(ctx context.Context, c command) error {
	c.Format = format
	encoded, err := json.Marshal(c)
	if err != nil {
		return wire.Refuse(wire.InvalidPayload, "the change cannot be stored: %v", err)
	}
	refusal, err := s.log.Propose(ctx, encoded)
	if len(refusal) > 0 {
		return wire.HubError(refusal)
	}
	return err
}

// List describes the secrets in order of id.
func (s *Secrets) List() (infos []wire.SecretInfo) {
	for _, r := range s.store.table.Load().records() {
		infos = append(infos, r.SecretInfo)
	}
	return infos
}

// Of returns the secrets as one service's endpoints may use them. Its refusals
// reach callers, so they name no host, and are denials, which nothing retries.
func (s *Secrets) Of(service string) egress.Secrets {
	return func(id string, use egress.Use) (string, error) {
		e := (*s.store.table.Load())[id]
		if e == nil || e.Service != service {
			return "", refuse(id, service, "is not set for this service in this region", "")
		}
		secret, err := e.open()
		switch {
		case err != nil:
			return "", refuse(id, service, "cannot be decrypted with this region's keys", "")
		case use.Purpose == egress.UseWithTokenURL && !secret.tokenHost.covers(use.Origin):
			return "", refuse(id, service, "is not bound to the host of auth.token_url", " --token-host HOST")
		case use.Purpose != egress.UseWithTokenURL && !secret.host.covers(use.Origin):
			return "", refuse(id, service, "is not bound to this endpoint's host", "")
		case use.Purpose == egress.SendToEndpoint && e.TokenHost != "":
			return "", refuse(id, service, "has a token host, so it goes only there", "")
		}
		return secret.value, nil
	}
}

func refuse(id, service, problem, flags string) *wire.Error {
	return wire.Refuse(wire.PermissionDenied, "the secret %s %s; correct the definition, or have an admin run "+
		"`reach secret set %[1]s --service %[3]s --host HOST%s --from-file FILE`", id, problem, service, flags)
}

// sealedFor ties a sealed value to its binding, so that editing the one on disk voids the other.
func sealedFor(info wire.SecretInfo) string {
	return strings.Join([]string{info.ID, info.Service, info.Host, info.TokenHost}, "\x00")
}
