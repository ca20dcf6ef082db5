package wire

// MethodFederationRemove takes a [RegionRemoval] and gives [RegionRemoved].
const MethodFederationRemove = "reach.federation.remove"

// MethodHubs tells a client that sent [HeaderClient] of a change to the region's hubs, or
// that the hub has many more clients than before. It takes a [HubList].
const MethodHubs = "reach.session.hubs"

// HubList is the API addresses of a region's hubs.
type HubList struct {
	Hubs []string `json:"hubs"`
	// Connections is as in a [Hello].
	Connections int `json:"connections,omitzero"`
}

// HubRemoved answers a [HubRemoval].
type HubRemoved struct {
	Node string `json:"node"`
	// Leaving says that the hub is running. It finishes its calls, and then leaves the region and exits.
	Leaving bool `json:"leaving,omitzero"`
}

// RegionRemoval names a region that the asked one is to forget.
type RegionRemoval struct {
	Region string `json:"region"`
	// Force removes a region that still answers.
	Force bool `json:"force,omitzero"`
}

// RegionRemoved says where a region is gone, and where it is not.
type RegionRemoved struct {
	Region string `json:"region"`
	// RemovedIn lists the asked region, and the others that do not know the removed one.
	RemovedIn []string `json:"removed_in"`
	// StillIn lists the regions whose own admins have yet to remove it.
	StillIn []string `json:"still_in"`
	// Unreached lists the regions that could not be asked.
	Unreached []string `json:"unreached"`
}
