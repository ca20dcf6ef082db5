// Package search ranks a region's capabilities against a plain-language query
// in English or Chinese. It does no I/O: callers bring the services and, for
// ranking by meaning, the vectors.
package search

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tidwall/btree"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// audiencesKept is for how many audiences the index remembers what is hidden.
const audiencesKept = 512

// Index is an inverted index of capabilities. It is not safe for concurrent use.
type Index struct {
	language *language
	services map[string]*entry
	// documents only grows, until compact drops those of replaced services.
	documents []document
	live      int
	// owners numbers each document's entry, from 0 to below entries.
	owners  []int32
	entries int32
	terms   map[string]*postings
	// vocabulary has the keys of terms in order, for completing prefixes.
	vocabulary btree.Set[string]

	meanings map[textKey]*meaning
	// embedded counts the leading documents that need no vector.
	embedded int

	hidden *lru.Cache[any, bitset]
	// tallies and contexts are scratch space, with a place for each document and each entry.
	tallies, contexts []tally
}

// entry is an indexed service. Its service is nil once it has been replaced or removed.
type entry struct {
	service *registry.Service
	digest  string
}

// document is one operation of one version.
type document struct {
	*entry
	version, operation int32
	meaning            *meaning
}

func (d *document) definition() *wire.Definition { return d.service.Versions[d.version].Definition }

func (d *document) capability() *wire.Capability { return &d.definition().Capabilities[d.operation] }

// postings lists the documents that have a term.
type postings struct {
	documents []int32
	impacts   []uint8
	live      int
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	hidden, _ := lru.New[any, bitset](audiencesKept) // fails only for a size below 1
	return &Index{
		language: newLanguage(), services: map[string]*entry{}, terms: map[string]*postings{},
		meanings: map[textKey]*meaning{}, hidden: hidden,
	}
}

// Set indexes service in place of what had that name. With nil it only removes.
func (x *Index) Set(name string, service *registry.Service) {
	old, digest := x.services[name], service.Digest()
	if old != nil && old.digest == digest {
		old.service = service
		return
	}
	if old != nil {
		x.remove(old)
	}
	if service != nil {
		x.add(&entry{service, digest})
	}
	if len(x.documents) > 2*x.live {
		x.compact()
	}
}

func (x *Index) add(e *entry) {
	x.services[e.service.Name] = e
	for v, version := range e.service.Versions {
		for o := range version.Definition.Capabilities {
			id := int32(len(x.documents))
			x.keep(document{entry: e, version: int32(v), operation: int32(o)})
			x.live++
			x.language.impacts(version.Definition, &version.Definition.Capabilities[o], func(term string, impact uint8) {
				list := x.terms[term]
				if list == nil {
					list = new(postings)
					x.terms[term] = list
					x.vocabulary.Insert(term)
				}
				list.documents, list.impacts = append(list.documents, id), append(list.impacts, impact)
				list.live++
			})
		}
	}
}

func (x *Index) keep(d document) {
	if len(x.documents) == 0 || x.documents[len(x.documents)-1].entry != d.entry {
		x.entries++
	}
	x.documents, x.owners = append(x.documents, d), append(x.owners, x.entries-1)
}

// remove reads the service's text again, which spares the memory of a list of terms for each document.
func (x *Index) remove(e *entry) {
	for _, version := range e.service.Versions {
		for o := range version.Definition.Capabilities {
			x.live--
			x.language.impacts(version.Definition, &version.Definition.Capabilities[o], func(term string, _ uint8) {
				if x.terms[term].live--; x.terms[term].live == 0 {
					delete(x.terms, term)
					x.vocabulary.Delete(term)
				}
			})
		}
	}
	delete(x.services, e.service.Name)
	e.service = nil
}

// compact renumbers the live documents from zero.
func (x *Index) compact() {
	all, renumbered := x.documents, make([]int32, len(x.documents))
	x.documents, x.owners, x.entries = make([]document, 0, x.live), make([]int32, 0, x.live), 0
	for id, d := range all {
		if renumbered[id] = -1; d.service != nil {
			renumbered[id] = int32(len(x.documents))
			x.keep(d)
		}
	}
	for _, list := range x.terms {
		documents, impacts := slices.Grow([]int32(nil), list.live), slices.Grow([]uint8(nil), list.live)
		for i, id := range list.documents {
			if renumbered[id] >= 0 {
				documents, impacts = append(documents, renumbered[id]), append(impacts, list.impacts[i])
			}
		}
		list.documents, list.impacts = documents, impacts
	}
	x.tallies, x.contexts, x.embedded = nil, nil, 0
	x.hidden.Purge()
	x.forgetUnusedMeanings()
}
