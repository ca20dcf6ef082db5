package search

import (
	"maps"
	"math"
	"slices"
	"unicode/utf8"
)

// rarityPower is below 1 so that two ordinary words of a query outweigh one rare word.
const rarityPower = 0.75

// concept is one thing that a query asks for. A document scores by its best form only.
type concept struct {
	weight float32
	forms  []form
}

// form is a term that expresses a concept. Its weight is at most the concept's.
type form struct {
	*postings
	weight float32
}

// add makes a concept of a term, its synonyms and hints, and any guesses at it.
func (r *reading) add(term string, weight float32, worth map[string]float32) {
	if r.seen[term] || len(r.concepts) == mostConcepts {
		return
	}
	if r.seen[term] = true; worth == nil {
		worth = map[string]float32{}
	}
	groups := r.language.groups[term]
	for _, g := range groups {
		for _, synonym := range g.terms {
			switch {
			case utf8.RuneCountInString(synonym) == 1: // It is part of too many other words.
			case (synonym[0] < utf8.RuneSelf) != (term[0] < utf8.RuneSelf):
				worth[synonym] = translationWorth
			default:
				worth[synonym] = synonymWorth
			}
		}
	}
	worth[term] = 1
	weight *= r.language.weight(term)
	// Stand-ins are as rare as all of them together, so that an odd synonym does not outweigh the word itself.
	standIn := weight * r.rarity(slices.Collect(maps.Keys(worth))...)
	c := concept{weight: standIn}
	for other, share := range worth {
		if list := r.terms[other]; other == term && list != nil {
			c.weight = (standIn + weight*r.rarity(term)) / 2
			c.forms = append(c.forms, form{list, c.weight})
		} else if list != nil {
			c.forms = append(c.forms, form{list, share * standIn})
		}
	}
	for _, g := range groups {
		for _, hint := range g.hints {
			hinted := hintWorth * min(standIn, weight*hint.weight*r.rarity(hint.terms...))
			for _, other := range hint.terms {
				if list := r.terms[other]; list != nil && worth[other] == 0 && utf8.RuneCountInString(other) > 1 {
					c.forms = append(c.forms, form{list, hinted})
				}
			}
		}
	}
	r.concepts = append(r.concepts, c)
}

// rarity is the flattened inverse document frequency of some terms together.
func (x *Index) rarity(terms ...string) float32 {
	documents := 0
	for _, term := range terms {
		if list := x.terms[term]; list != nil {
			documents += list.live
		}
	}
	documents = max(1, min(documents, x.live))
	return float32(math.Pow(math.Log(1+float64(x.live+priorSize-documents)/float64(documents+1)), rarityPower))
}
