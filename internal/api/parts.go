package api

import (
	"context"
	"log/slog"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/backup"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/endpoints"
	"github.com/agent-reach/reach/internal/endpoints/ping"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/presence"
	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/internal/rotation"
	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/internal/secrets"
	"github.com/agent-reach/reach/internal/watch/feed"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router"
	"github.com/agent-reach/reach/router/once"
	"github.com/agent-reach/reach/router/quota"
	"github.com/agent-reach/reach/router/stepup"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

// Parts are the parts of a hub that its methods use.
type Parts struct {
	Region, Node string
	Limits       wire.Limits
	Logger       *slog.Logger

	// The other hubs.
	Cluster    *cluster.Node
	Mesh       *peer.Mesh
	Gossip     *gossip.Node
	Federation *federation.Federation
	Backups    *backup.Keeper
	// Retire has this hub drain and leave its region. It ends Retiring.
	Retire   context.CancelFunc
	Retiring context.Context

	// Who may connect.
	Keys        *identity.Keyring
	Keeper      *rotation.Keeper
	Revocations *revocation.Keeper

	// What there is to call.
	View      func() *registry.View
	Catalog   *catalog.Catalog
	Finder    catalog.Finder
	Feed      *feed.Feed
	Presence  *presence.Presence
	Endpoints *endpoints.Endpoints
	Pinger    *ping.Pinger
	Secrets   *secrets.Secrets

	// What a call passes.
	Router     *router.Router
	Rules      *rulebook.Book
	RuleEditor *rulebook.Editor
	Quota      *quota.Ledger
	Approvals  *stepup.Approvals
	Risk       *stepup.Risk
	// Once claims keys for the calls that this hub serves. OnceHome records
	// them for this region's identities, wherever the call is served.
	Once     *once.Ledger
	OnceHome *once.Home
	Audit    *audit.Log
}
