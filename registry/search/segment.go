package search

import (
	"slices"
	"unicode/utf8"
)

// segment divides unspaced text into known words, fillers and single characters, favouring long words.
func (l *language) segment(text []rune) (words []string) {
	// merit and first describe the best division of the text from each place on.
	merit, first := make([]int, len(text)+1), make([]int, len(text))
	for i := range slices.Backward(text) {
		merit[i], first[i] = merit[i+1], 1
		for size := 1; size <= min(longestWord, len(text)-i); size++ {
			if word := string(text[i : i+size]); (l.knows(word) || l.fillers[word]) && size*size+merit[i+size] >= merit[i] {
				merit[i], first[i] = size*size+merit[i+size], size
			}
		}
	}
	for i := 0; i < len(text); i += first[i] {
		words = append(words, string(text[i:i+first[i]]))
	}
	return words
}

// readDense takes the known words of unspaced runs, and then their pairs and characters, which weigh less.
func (r *reading) readDense(runs [][]rune) {
	l, previous := r.language, ""
	for _, text := range runs {
		var placed []bool // by character: whether it is a filler or in a longer word
		for _, word := range l.segment(text) {
			size := utf8.RuneCountInString(word)
			placed = append(placed, slices.Repeat([]bool{size > 1 || l.fillers[word]}, size)...)
			// Fillers and numbers come between the halves of a verb, as in 请个假.
			if size == 1 && previous != "" && l.knows(previous+word) {
				r.add(previous+word, 1, nil)
			}
			if l.knows(word) {
				r.add(word, min(1, characterWeight*float32(size)), nil)
			}
			if !l.fillers[word] {
				previous = word
			}
		}
		r.readFragments(text, placed)
	}
}

func (r *reading) readFragments(text []rune, placed []bool) {
	l := r.language
	for i, character := range text {
		if pair := string(text[max(0, i-1) : i+1]); i > 0 && !l.fillers[pair] {
			if !placed[i-1] && !placed[i] {
				r.add(pair, pairWeight, nil)
			} else if r.terms[pair] != nil || l.knows(pair) {
				r.add(pair, fragmentWeight, nil)
			}
		}
		if single := string(character); !l.fillers[single] && (!placed[i] || r.terms[single] != nil) {
			r.add(single, fragmentWeight, nil)
		}
	}
}
