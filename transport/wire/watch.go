package wire

// MethodWatch takes no params, and reports a [CatalogEvent] as each progress
// until it is cancelled. It has a result only when the hub stops.
const MethodWatch = "reach.registry.watch"

// CatalogEvent is one piece of the first list, or of what has changed since.
type CatalogEvent struct {
	Added   []CatalogEntry `json:"added,omitempty"`
	Changed []CatalogEntry `json:"changed,omitempty"`
	Removed []CatalogKey   `json:"removed,omitempty"`
	// Unreachable names regions that no longer answer. Their entries are removed.
	Unreachable []string `json:"unreachable,omitempty"`
	// Reachable names regions that answer again. Their entries are added.
	Reachable []string `json:"reachable,omitempty"`
	// Synced is set once, when the first list is complete.
	Synced bool `json:"synced,omitzero"`
}

// CatalogEntry is a list entry that tells when its definition has changed.
type CatalogEntry struct {
	ServiceEntry
	// Digest changes with the definition and with the operations shown, but not with the instances.
	Digest string `json:"digest"`
}

// CatalogKey names an entry.
type CatalogKey struct {
	Service string `json:"service"`
	Version string `json:"version"`
	Region  string `json:"region"`
}

// Key names the entry.
func (e *CatalogEntry) Key() CatalogKey { return CatalogKey{e.Service, e.Version, e.Region} }

// Size is about how many bytes the entry takes in a message.
func (e *CatalogEntry) Size() int {
	const punctuation = 160
	size := punctuation + len(e.Service) + len(e.Version) + len(e.Namespace) + len(e.Description)
	for _, operation := range e.Operations {
		size += len(operation) + len(`"",`)
	}
	return size
}
