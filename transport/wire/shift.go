package wire

import "strings"

// MethodShift takes a [Shift] and gives it back with its targets resolved.
const MethodShift = "reach.registry.shift"

// Shift divides a service's calls. With no shares it ends the shift in force.
type Shift struct {
	Service string  `json:"service"`
	Shares  []Share `json:"shares,omitempty"`
}

// Share is the part of the calls that goes to one version, or to one instance of it.
type Share struct {
	// Target is a version, an instance id or an endpoint's URL. The hub resolves it to the next two.
	Target   string  `json:"target,omitempty"`
	Version  string  `json:"version,omitempty"`
	Instance string  `json:"instance,omitempty"`
	Percent  float64 `json:"percent"`
}

// Overlaps reports whether two resolved shares have an instance in common.
func (s Share) Overlaps(other Share) bool {
	return s.Version == other.Version && (s.Instance == other.Instance || s.Instance == "" || other.Instance == "")
}

// TargetsInstance reports whether a share's target names the instance with this id and address.
func TargetsInstance(target, id, address string) bool {
	return target == id || address != "" && strings.TrimRight(address, "/") == strings.TrimRight(target, "/")
}
