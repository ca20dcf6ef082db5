package search

import (
	"strings"

	"github.com/kljensen/snowball/english"
)

const (
	// fillers say nothing about what is wanted. English has the stemmer's list too.
	fillers = `please want need like would could can let us help tell give someone something somebody thing way able may might must also via using m d ll ve re much many
		anyone anything everyone somewhere anywhere whether really actually kindly hi hey thanks one two three didn doesn isn haven hasn won yet still
		的 了 吗 呢 吧 啊 我 你 他 她 它 们 请 把 是 在 和 与 或 给 个 这 那 有 要 想 帮 到 从 为 一 下 里 些 就 都 还 会 能 被
		帮我 帮忙 一下 一个 一张 一份 一条 一封 这个 那个 怎么 怎样 怎么样 如何 什么 可以 需要 想要 我们 请问 哪些 是否 有没有 是不是 多少
		怎么办 一次 一辆 一家 一本 一笔 这张 这段 这些 这份 这篇 麻烦 能不能 我想 我要 给我 已经 应该 一点 太 很 得 着 去 没 不`
	// particles are stop words in a sentence, but tell turnOn from turnOff.
	particles = "on off up down in out who"
	// skippable words may stand inside a phrase, as in "book a table".
	skippable = "a an the my our your his her their this that it me them someone"
	// farthestParticle is how many words after its verb a particle may come, as in "turn the hall light off".
	farthestParticle = 4

	longestWord = 5 // in characters, of the thesaurus's Chinese words
	stemsKept   = 1 << 16
	// characterShare is what one Chinese character counts for, against a word.
	characterShare = 0.3
	// halfShare is what each half of a compound counts for.
	halfShare = 0.7
)

// language turns text into terms: stems, and single and paired Chinese characters.
type language struct {
	*thesaurus
	fillers, particles, skippable map[string]bool
	stems                         map[string]string
}

func newLanguage() *language {
	l := &language{fillers: setOf(fillers), particles: setOf(particles), skippable: setOf(skippable), stems: map[string]string{}}
	l.thesaurus = readThesaurus(l.stem)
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

func (l *language) isStop(word string) bool { return l.fillers[word] || english.IsStopWord(word) }

// phrases reports each known phrase among words, with the places of its first and last word.
func (l *language) phrases(words []string, found func(term string, first, last int)) {
	for first, word := range words {
		// "Data base" is also written as one word.
		if first+1 < len(words) && !l.isStop(word) {
			if term := l.words[word+words[first+1]]; term != "" {
				found(term, first, first+1)
			}
		}
		opening := l.stem(word)
		for last := first + 1; last < len(words) && l.openings[opening]; last++ {
			if longer := opening + " " + l.stem(words[last]); l.knows(longer) || l.openings[longer] {
				if opening = longer; l.knows(longer) {
					found(longer, first, last)
				}
			} else if !l.skippable[words[last]] {
				l.partedPhrase(words, first, last, found)
				break
			}
		}
	}
}

// partedPhrase looks from next on for the particle of the verb at first. "In" and "on" that
// are followed by more are left alone, as they mostly start a place or a time.
func (l *language) partedPhrase(words []string, first, next int, found func(term string, first, last int)) {
	for last := next + 1; last < min(len(words), first+farthestParticle+1); last++ {
		word := words[last]
		if word != "back" && !l.particles[word] || (word == "in" || word == "on") && last+1 < len(words) {
			continue
		}
		if term := l.stem(words[first]) + " " + word; l.knows(term) {
			found(term, first, first)
		}
	}
}

// terms reports each term of a capability's text with what it counts for, and returns the text's length in words.
func (l *language) terms(text string, isName bool, found func(term string, share float32)) (length float32) {
	words := make([]string, 0, 32)
	for run, dense := range runs(text) {
		if dense {
			length += l.denseTerms(run, found)
			continue
		}
		parts := humps(run)
		if words = append(words, parts...); len(parts) > 1 {
			found(l.stem(strings.ToLower(run)), 1)
		}
	}
	for _, word := range words {
		if l.isStop(word) && (!isName || !l.particles[word]) {
			continue
		}
		term := l.stem(word)
		found(term, 1)
		if length++; isName && !l.knows(term) {
			for _, half := range l.halves(word) {
				found(half, halfShare)
			}
		}
	}
	l.phrases(words, func(term string, _, _ int) { found(term, 1) })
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
