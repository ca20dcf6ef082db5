package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// longestRun leaves out hashes and encoded data, which nobody searches for.
const longestRun = 64

// unspaced reports whether r is of a script that does not put spaces between words.
func unspaced(r rune) bool {
	return r >= utf8.RuneSelf && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

// runs yields each stretch of letters and digits, and whether its script is unspaced.
func runs(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		text := norm.NFKC.String(text) + " "
		start, dense := -1, false
		for i, r := range text {
			letter := unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
			if start >= 0 && (!letter || unspaced(r) != dense) {
				if (dense || i-start <= longestRun) && !yield(text[start:i], dense) {
					return
				}
				start = -1
			}
			if letter && start < 0 {
				start, dense = i, unspaced(r)
			}
		}
	}
}

// humps splits getHTTPStatus2 into get, http, status and 2.
func humps(run string) (words []string) {
	start, previous := 0, rune(0)
	for i, r := range run {
		rest := run[i+utf8.RuneLen(r):]
		next, _ := utf8.DecodeRuneInString(rest)
		endsAcronym := unicode.IsLower(next) && rest != "s" // but URLs is one word
		if i > 0 && (unicode.IsDigit(r) != unicode.IsDigit(previous) || unicode.IsUpper(r) && (unicode.IsLower(previous) || endsAcronym)) {
			words, start = append(words, strings.ToLower(run[start:i])), i
		}
		previous = r
	}
	return append(words, strings.ToLower(run[start:]))
}

// typos yields the spellings that are one slip away from an ASCII word.
func typos(word string) iter.Seq[string] {
	// Dropping or replacing a letter of a short word mostly makes another word.
	long := len(word) > 4
	return func(yield func(string) bool) {
		for i := range len(word) + 1 {
			head, tail := word[:i], word[i:]
			if len(tail) > 1 && !yield(head+tail[1:2]+tail[:1]+tail[2:]) || long && tail != "" && !yield(head+tail[1:]) {
				return
			}
			for letter := 'a'; letter <= 'z'; letter++ {
				if !yield(head+string(letter)+tail) || long && tail != "" && !yield(head+string(letter)+tail[1:]) {
					return
				}
			}
		}
	}
}
