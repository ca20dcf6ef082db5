package search

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

//go:embed synonyms.txt
var synonymTable string

const (
	// fillers say nothing about what is wanted. English has the stemmer's list too.
	fillers = `please want need like would could can let us help tell give someone something somebody thing way able may might must also via using m d ll ve re much many
		的 了 吗 呢 吧 啊 我 你 他 她 它 们 请 把 是 在 和 与 或 给 个 这 那 有 要 想 帮 到 从 为 一 下 里 些 就 都 还 会 能 被
		帮我 帮忙 一下 一个 一张 一份 一条 一封 这个 那个 怎么 怎样 怎么样 如何 什么 可以 需要 想要 我们 请问 哪些 是否 有没有 是不是 多少`
	// particles are stop words in a sentence, but tell turnOn from turnOff.
	particles = "on off up down in out who"

	longestWord = 4 // in characters, of the table's Chinese words
	stemsKept   = 1 << 16
	// characterShare is what one Chinese character counts for, against a word.
	characterShare = 0.3
)

// language turns text into terms: stems, and single and paired Chinese characters.
type language struct {
	synonyms map[string][]string
	// words maps the table's words, as written, to their terms.
	words map[string]string
	// verbs are the terms for what nearly every service does, such as get and create.
	verbs     map[string]bool
	fillers   map[string]bool
	particles map[string]bool
	stems     map[string]string
}

func newLanguage() *language {
	l := &language{
		synonyms: map[string][]string{}, words: map[string]string{}, verbs: map[string]bool{}, stems: map[string]string{},
		fillers: setOf(fillers), particles: setOf(particles),
	}
	for line := range strings.Lines(synonymTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		line, verb := strings.CutPrefix(line, "*")
		group := strings.Fields(line)
		for i, word := range group {
			group[i] = l.stem(word)
			l.words[word] = group[i]
		}
		for _, term := range group {
			l.verbs[term] = l.verbs[term] || verb
			l.synonyms[term] = slices.Compact(slices.Sorted(slices.Values(append(l.synonyms[term], group...))))
		}
	}
	return l
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// stem remembers its answers, as stemming is most of the cost of indexing.
func (l *language) stem(word string) string {
	stem, known := l.stems[word]
	if !known {
		if len(l.stems) >= stemsKept {
			clear(l.stems)
		}
		word = strings.Clone(word)
		stem = english.Stem(word, true)
		l.stems[word] = stem
	}
	return stem
}

func (l *language) knows(term string) bool { return l.synonyms[term] != nil }

func (l *language) isStop(word string) bool { return l.fillers[word] || english.IsStopWord(word) }

// terms reports each term of a capability's text with what it counts for, and returns the text's length in words.
func (l *language) terms(text string, isName bool, found func(term string, share float32)) (length float32) {
	previous := ""
	for run, dense := range runs(text) {
		if dense {
			length, previous = length+l.denseTerms(run, found), ""
			continue
		}
		words := humps(run)
		if len(words) > 1 {
			found(l.stem(strings.ToLower(run)), 1)
		}
		for _, word := range words {
			// "Look up" and "time zone" are also written as one word.
			if term := l.words[previous+word]; term != "" && previous != "" {
				found(term, 1)
			}
			if previous = word; !l.isStop(word) || isName && l.particles[word] {
				found(l.stem(word), 1)
				length++
			}
		}
	}
	return length
}

func (l *language) denseTerms(run string, found func(string, float32)) (length float32) {
	characters := []rune(run)
	for i := range characters {
		for size := 1; size <= min(longestWord, len(characters)-i); size++ {
			switch term := string(characters[i : i+size]); {
			case l.fillers[term]:
			case size == 1:
				found(term, characterShare)
			case size == 2 || l.knows(term):
				found(term, 1)
			}
		}
	}
	return float32(len(characters)) / 2
}
