package wire

import "cmp"

const (
	defaultPage = 200
	largestPage = 1000
)

// PageSize is the number of entries that the query's limit stands for.
func (q ListQuery) PageSize() int { return min(cmp.Or(max(q.Limit, 0), defaultPage), largestPage) }

// Entry is how a list shows some operations of d. It counts no instances.
func (d *Definition) Entry(region string, operations []Capability) ServiceEntry {
	entry := ServiceEntry{Service: d.Service, Version: d.Version, Region: region, Namespace: d.Namespace, Description: d.Description}
	for _, operation := range operations {
		entry.Operations = append(entry.Operations, operation.Name)
	}
	return entry
}
