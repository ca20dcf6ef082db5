package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// contextShare is the part of a score that comes from the best of the whole service, so that
// "stock price" prefers a service about both to one about either.
const contextShare = 0.2

// Query is one search.
type Query struct {
	Text string
	// Vector is the text's embedding. Without it, only words count.
	Vector Vector
	// Limit is the most matches to return. It is at least 1.
	Limit int
	// Visible reports whether the asker may see an operation.
	Visible func(*registry.Service, *wire.Definition, *wire.Capability) bool
	// Audience is a comparable value that stands for Visible. What was hidden from
	// it once is not asked about again until the service's definitions change.
	Audience any
}

// Match is an operation of a service, in whichever versions have it.
type Match struct {
	Service   *registry.Service
	Operation string
	// Score is the share of the query that is met, from 0 to 1, so scores of different indexes compare.
	Score float32
}

// tally is a document's score so far.
type tally struct {
	total float32
	// best is what the concept with this number has added.
	best    float32
	concept int32
}

// count keeps the best score of each concept. Concepts come in order.
func (t *tally) count(concept int32, score float32) {
	if t.concept != concept {
		t.total, t.best, t.concept = t.total+t.best, score, concept
	} else if score > t.best {
		t.best = score
	}
}

type bitset []uint64

// Search returns the best matches that the asker may see, best first.
func (x *Index) Search(q Query) []Match {
	x.tallies = append(x.tallies[:0], make([]tally, len(x.documents))...)
	x.scoreWords(x.read(q.Text))
	if len(q.Vector.parts) > 0 {
		x.scoreMeaning(q.Vector)
	}
	return x.best(q)
}

func (x *Index) scoreWords(concepts []concept) {
	var whole float32
	for _, c := range concepts {
		whole += c.weight
	}
	x.contexts = append(x.contexts[:0], make([]tally, x.entries)...)
	for number, c := range concepts {
		for _, f := range c.forms {
			x.scoreForm(int32(number), f.postings, f.weight/whole/math.MaxUint8)
		}
	}
	for id := range x.tallies {
		if t, context := &x.tallies[id], &x.contexts[x.owners[id]]; t.best > 0 {
			t.total = (1-contextShare)*(t.total+t.best) + contextShare*(context.total+context.best)
		}
	}
}

func (x *Index) scoreForm(concept int32, list *postings, scale float32) {
	tallies, owners, impacts := x.tallies, x.owners, list.impacts[:len(list.documents)]
	// The documents of a service are neighbours, so its context is touched once.
	for i := 0; i < len(impacts); {
		owner, highest := owners[list.documents[i]], uint8(0)
		for ; i < len(impacts) && owners[list.documents[i]] == owner; i++ {
			tallies[list.documents[i]].count(concept, scale*float32(impacts[i]))
			highest = max(highest, impacts[i])
		}
		x.contexts[owner].count(concept, scale*float32(highest))
	}
}

// best asks about visibility only for documents that would enter the list.
func (x *Index) best(q Query) (top []Match) {
	hidden, _ := x.hidden.Get(q.Audience)
	hidden = append(hidden, make(bitset, len(x.documents)/64+1-len(hidden))...)
	x.hidden.Add(q.Audience, hidden)
	floor := float32(math.SmallestNonzeroFloat32)
	for id, t := range x.tallies {
		d, bit := &x.documents[id], uint64(1)<<(id%64)
		if t.total < floor || hidden[id/64]&bit != 0 || d.service == nil {
			continue
		}
		match := Match{d.service, d.capability().Name, t.total}
		if len(top) == q.Limit && compare(match, top[len(top)-1]) >= 0 {
			continue
		}
		if !q.Visible(d.service, d.definition(), d.capability()) {
			hidden[id/64] |= bit
			continue
		}
		if top = place(top, match); len(top) >= q.Limit {
			top = top[:q.Limit]
			floor = top[q.Limit-1].Score
		}
	}
	return top
}

// place puts match in order, keeping only the better of two versions of an operation.
func place(top []Match, match Match) []Match {
	if i := slices.IndexFunc(top, func(m Match) bool {
		return m.Service == match.Service && strings.EqualFold(m.Operation, match.Operation)
	}); i >= 0 {
		if top[i].Score >= match.Score {
			return top
		}
		top = slices.Delete(top, i, i+1)
	}
	i, _ := slices.BinarySearchFunc(top, match, compare)
	return slices.Insert(top, i, match)
}

// compare breaks ties by name, so that every hub gives one order.
func compare(a, b Match) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return cmp.Or(strings.Compare(a.Service.Name, b.Service.Name), strings.Compare(a.Operation, b.Operation))
}
