package uplink

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/wire"
)

// hubList holds the addresses to try. Only the supervisor uses it.
type hubList struct {
	// given are the user's. They stay, since a load balancer may be the only way in.
	given   []string
	learned []string
	// left is the hub last left, which is the least likely to answer. A proxy has other hubs behind it.
	left string
}

// learn takes a hub's word for its region's addresses.
func (h *hubList) learn(addresses []string) {
	if parsed, err := creds.ParseAddresses(addresses...); err == nil && len(parsed) > 0 {
		h.learned = parsed
	}
}

// proxies returns the given addresses that the region does not know as its hubs'.
func (h *hubList) proxies() []string {
	if len(h.learned) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(h.given), func(hub string) bool { return slices.Contains(h.learned, hub) })
}

// order returns the addresses in the order to try them. issued came with the credentials.
func (h *hubList) order(issued []string) []string {
	others := slices.Clone(h.learned)
	if len(h.given) == 0 {
		others = append(others, issued...)
	}
	slices.Sort(others)
	others = slices.DeleteFunc(slices.Compact(others), func(hub string) bool { return slices.Contains(h.given, hub) })
	rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })

	hubs := slices.Concat(h.given, others)
	if i := slices.Index(hubs, h.left); i >= 0 && !slices.Contains(h.proxies(), h.left) {
		hubs = append(slices.Delete(hubs, i, i+1), h.left)
	}
	return hubs
}

// failures holds the last error of each hub tried.
type failures map[string]error

var errNoAnswer = errors.New("no answer")

// refusal returns a failure that waiting will not cure, or nil.
func (f failures) refusal() error {
	for _, hub := range slices.Sorted(maps.Keys(f)) {
		if refusal, ok := errors.AsType[*wire.Error](f[hub]); ok && refusal.Reason == wire.Unauthenticated {
			return wire.Refuse(wire.Unauthenticated, "hub %s: %s", hub, refusal.Message)
		}
	}
	return nil
}

// explain is the error of a call that found no hub.
func (f failures) explain() error {
	if refusal := f.refusal(); refusal != nil {
		return refusal
	}
	var causes []string
	for _, hub := range slices.Sorted(maps.Keys(f)) {
		causes = append(causes, fmt.Sprintf("%s: %v", hub, f[hub]))
	}
	return wire.Refuse(wire.NoAvailableAgent, "no hub could be reached (%s); check that a hub is running and that its address is right",
		strings.Join(causes, "; "))
}

// unanswered is the failures of hubs that are yet to answer.
func unanswered(hubs []string) failures {
	f := failures{}
	for _, hub := range hubs {
		f[hub] = errNoAnswer
	}
	return f
}
