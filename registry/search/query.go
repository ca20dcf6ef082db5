package search

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

// What a term is worth when it stands in for the one that was typed.
const (
	synonymWorth     = 0.7
	translationWorth = 0.9
	typoWorth        = 0.8
	prefixWorth      = 0.6
)

// What a part of the query weighs, against an ordinary word.
const (
	verbWeight     = 0.6
	pairWeight     = 0.7
	fragmentWeight = 0.25
)

const (
	mostConcepts    = 64
	mostGuesses     = 4
	mostCompletions = 16
	// priorSize is added to the catalog's size, so that a small region does not take its every word for common.
	priorSize = 50
)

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

// reading collects the concepts of one query.
type reading struct {
	*Index
	concepts []concept
	seen     map[string]bool
	guesses  int
}

func (x *Index) read(query string) []concept {
	r := reading{Index: x, seen: map[string]bool{}}
	previous := ""
	for run, dense := range runs(query) {
		if dense {
			r.readDense([]rune(run))
			previous = ""
			continue
		}
		words := humps(run)
		if len(words) > 1 {
			r.addCompound(strings.ToLower(run))
		}
		for _, word := range words {
			if previous != "" && (!x.language.isStop(previous) || x.language.words[previous+word] != "") {
				r.addCompound(previous + word)
			}
			if previous = word; x.language.particles[word] {
				r.add(word, fragmentWeight, nil)
			} else if !x.language.isStop(word) {
				r.add(x.language.stem(word), 1, r.guess(word))
			}
		}
	}
	return r.concepts
}

// addCompound adds words written as one, if that is a word.
func (r *reading) addCompound(word string) {
	if term := r.language.stem(word); r.terms[term] != nil || r.language.knows(term) {
		r.add(term, 1, nil)
	}
}

// readDense takes the longest known words from the left, and what is between them by pairs and characters.
func (r *reading) readDense(text []rune) {
	l, known := r.language, make([]bool, len(text))
	for i := 0; i < len(text); i++ {
		for size := min(longestWord, len(text)-i); size > 0; size-- {
			word := string(text[i : i+size])
			if !l.knows(word) && !l.fillers[word] {
				continue
			}
			if l.knows(word) {
				r.add(word, min(1, float32(size)/2), nil)
			}
			for j := range size {
				known[i+j] = size > 1 || l.fillers[word]
			}
			i += size - 1
			break
		}
	}
	for i, character := range text {
		if i > 0 {
			weight := float32(pairWeight)
			if known[i-1] || known[i] {
				weight = fragmentWeight
			}
			if pair := string(text[i-1 : i+1]); !l.fillers[pair] && (weight == pairWeight || r.terms[pair] != nil) {
				r.add(pair, weight, nil)
			}
		}
		if single := string(character); !l.fillers[single] && (!known[i] || r.terms[single] != nil) {
			r.add(single, fragmentWeight, nil)
		}
	}
}

// guess returns the terms that an unknown word may have been meant as, with their worth.
func (r *reading) guess(word string) map[string]float32 {
	stem := r.language.stem(word)
	if r.terms[stem] != nil || r.language.knows(stem) || len(word) < 3 || strings.Trim(word, "0123456789") == "" {
		return nil
	}
	worth := map[string]float32{}
	r.vocabulary.Ascend(stem, func(term string) bool {
		if !strings.HasPrefix(term, stem) {
			return false
		}
		worth[term] = prefixWorth
		return len(worth) < mostCompletions
	})
	// A prefix can be longer than the stem of its word, as "translati" is.
	for size := len(word) - 1; size >= max(5, len(word)-4); size-- {
		worth[word[:size]] = prefixWorth
	}
	if len(word) > 3 && len(word) <= 20 && utf8.RuneCountInString(word) == len(word) && r.guesses < mostGuesses {
		r.guesses++
		for spelling := range typos(word) {
			// A stem keeps its word's start, which rules out most spellings before the cost of stemming.
			if r.begins(spelling[:max(2, len(spelling)-5)]) {
				worth[english.Stem(spelling, true)] = typoWorth
			}
		}
	}
	return worth
}

// begins reports whether some term starts with prefix.
func (x *Index) begins(prefix string) (found bool) {
	x.vocabulary.Ascend(prefix, func(term string) bool {
		found = strings.HasPrefix(term, prefix)
		return false
	})
	return found
}

// add makes a concept of a term, its synonyms, and any guesses at it.
func (r *reading) add(term string, weight float32, worth map[string]float32) {
	if r.seen[term] || len(r.concepts) == mostConcepts {
		return
	}
	if r.seen[term] = true; worth == nil {
		worth = map[string]float32{}
	}
	for _, synonym := range r.language.synonyms[term] {
		switch {
		case utf8.RuneCountInString(synonym) == 1: // It is part of too many other words.
		case (synonym[0] < utf8.RuneSelf) != (term[0] < utf8.RuneSelf):
			worth[synonym] = translationWorth
		default:
			worth[synonym] = synonymWorth
		}
	}
	if worth[term] = 1; r.language.verbs[term] {
		weight *= verbWeight
	}
	// Stand-ins are as rare as all of them together, so that an odd synonym does not outweigh the word itself.
	together := 0
	for other := range worth {
		if list := r.terms[other]; list != nil {
			together += list.live
		}
	}
	standIn := weight * r.rarity(together)
	c := concept{weight: standIn}
	for other, share := range worth {
		if list := r.terms[other]; other == term && list != nil {
			c.weight = (standIn + weight*r.rarity(list.live)) / 2
			c.forms = append(c.forms, form{list, c.weight})
		} else if list != nil {
			c.forms = append(c.forms, form{list, share * standIn})
		}
	}
	r.concepts = append(r.concepts, c)
}

// rarity is the inverse document frequency of what so many documents have.
func (x *Index) rarity(documents int) float32 {
	documents = max(1, min(documents, x.live))
	return float32(math.Log(1 + float64(x.live+priorSize-documents)/float64(documents+1)))
}
