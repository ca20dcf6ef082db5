package search

import (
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
	hintWorth        = 0.5
)

// What a part of the query weighs, against an ordinary word.
const (
	partWeight      = 0.5 // a word of a phrase
	characterWeight = 0.6 // a Chinese word of one character
	pairWeight      = 0.7
	fragmentWeight  = 0.25
)

const (
	mostConcepts    = 64
	mostGuesses     = 4
	mostCompletions = 16
	// priorSize is added to the catalog's size, so that a small region does not take its every word for common.
	priorSize = 50
)

// reading collects the concepts of one query.
type reading struct {
	*Index
	concepts []concept
	seen     map[string]bool
	guesses  int
}

func (x *Index) read(query string) []concept {
	r := reading{Index: x, seen: map[string]bool{}}
	var words []string
	var dense [][]rune
	for run, isDense := range runs(query) {
		if isDense {
			dense = append(dense, []rune(run))
			continue
		}
		parts := humps(run)
		if words = append(words, parts...); len(parts) > 1 {
			r.addCompound(strings.ToLower(run))
		}
	}
	r.readWords(words)
	r.readDense(dense)
	return r.concepts
}

func (r *reading) readWords(words []string) {
	l, inPhrase := r.language, make([]bool, len(words))
	l.phrases(words, func(term string, first, last int) {
		// A phrase and its spelling as one word are one concept.
		if !inPhrase[first] || !inPhrase[last] {
			r.add(term, 1, nil)
		}
		inPhrase[first], inPhrase[last] = true, true
	})
	for i, word := range words {
		if i > 0 && !inPhrase[i] && !l.isStop(words[i-1]) {
			r.addCompound(words[i-1] + word)
		}
		switch term := l.stem(word); {
		case l.isStop(word) && !inPhrase[i] && l.words[word] != "":
			r.add(term, partWeight, nil)
		case l.particles[word] || isNumber(word):
			r.add(word, fragmentWeight, nil)
		case l.isStop(word):
		case inPhrase[i]:
			r.add(term, partWeight, nil)
		case r.terms[term] != nil || l.knows(term):
			r.add(term, 1, nil)
		default:
			r.add(term, 1, r.guess(word))
			for _, half := range l.halves(word) {
				r.add(half, halfShare, nil)
			}
		}
	}
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789") == "" }

// addCompound adds words written as one, if that is a word.
func (r *reading) addCompound(word string) {
	if term := r.language.stem(word); r.terms[term] != nil || r.language.knows(term) {
		r.add(term, 1, nil)
	}
}

// guess returns the terms that an unknown word may have been meant as, with their worth.
func (r *reading) guess(word string) map[string]float32 {
	stem := r.language.stem(word)
	if len(word) < 3 {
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
