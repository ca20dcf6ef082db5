package uplink

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/wire"
)

// hearHubs notes a change to the region's hubs, or to the crowd, for when s is left.
func (l *Link) hearHubs(s *session, request *wire.Request) error {
	var list wire.HubList
	if err := json.Unmarshal(request.Params, &list); err != nil {
		return wire.Refuse(wire.InvalidPayload, "%s: %v", request.Method, err)
	}
	s.hubs.Store(&list.Hubs)
	l.crowd.grow(s, list.Connections)
	l.saveHubs(list.Hubs)
	return nil
}

// saveHubs adds new hubs to the credentials, which would otherwise be useless
// once the hubs that they were issued with have been replaced. A list that
// names none of these hubs is for a load balancer or another region, and stays.
func (l *Link) saveHubs(addresses []string) {
	hubs, err := creds.ParseAddresses(addresses...)
	saved := l.creds.Hubs()
	added := slices.DeleteFunc(slices.Clone(hubs), func(hub string) bool { return slices.Contains(saved, hub) })
	if err != nil || len(added) == 0 || len(added) == len(hubs) {
		return
	}
	if err := l.creds.Update(creds.Update{Hubs: append(saved, added...)}); err != nil {
		l.log.Warn("could not save the addresses of new hubs", "error", err)
	}
}
