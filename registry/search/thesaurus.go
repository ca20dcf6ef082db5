package search

import (
	"cmp"
	"embed"
	"io/fs"
	"strings"
)

// thesaurusFiles hold one group of words a line, written as "WORDS > HINTS".
//
// The words stand in for one another. An underscore joins those of a phrase, split as
// [humps] would. A hint names a related group by its first word, or else the first group
// that has it, and leads one way only. A line that starts with * has verbs that nearly every
// service has, and one with ~ has words that only colour a query.
//
//go:embed thesaurus/*.txt
var thesaurusFiles embed.FS

// What a marked group's words weigh, against an ordinary word.
const (
	verbWeight  = 0.6
	minorWeight = 0.4
)

// group is a set of terms with one meaning.
type group struct {
	terms  []string
	hints  []*group
	weight float32
}

// thesaurus relates terms. A phrase's term is its stems, divided by spaces.
type thesaurus struct {
	groups map[string][]*group
	// words maps single words, as written, to their terms.
	words map[string]string
	// openings has every unfinished phrase.
	openings map[string]bool
}

func readThesaurus(stem func(string) string) *thesaurus {
	t := &thesaurus{groups: map[string][]*group{}, words: map[string]string{}, openings: map[string]bool{}}
	heads, hints := map[string]*group{}, map[*group]string{}
	for _, line := range thesaurusLines() {
		g := &group{weight: 1}
		switch line[0] {
		case '*':
			g.weight, line = verbWeight, line[1:]
		case '~':
			g.weight, line = minorWeight, line[1:]
		}
		line, hints[g], _ = strings.Cut(line, ">")
		for i, word := range strings.Fields(line) {
			if t.enter(g, word, stem); i == 0 && heads[word] == nil {
				heads[word] = g
			}
		}
	}
	for g, words := range hints {
		for word := range strings.FieldsSeq(words) {
			if heads[word] != nil {
				g.hints = append(g.hints, heads[word])
			} else if others := t.groups[t.words[word]]; others != nil {
				g.hints = append(g.hints, others[0])
			}
		}
	}
	return t
}

func thesaurusLines() (lines []string) {
	names, _ := fs.Glob(thesaurusFiles, "thesaurus/*") // Embedded files cannot fail.
	for _, name := range names {
		text, _ := thesaurusFiles.ReadFile(name)
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// enter puts a word in a group. A phrase of two words also enters written as one.
func (t *thesaurus) enter(g *group, word string, stem func(string) string) {
	parts := strings.Split(word, "_")
	term := stem(parts[0])
	for _, part := range parts[1:] {
		t.openings[term] = true
		term += " " + stem(part)
	}
	if groups := t.groups[term]; len(groups) == 0 || groups[len(groups)-1] != g {
		t.groups[term], g.terms = append(groups, g), append(g.terms, term)
	}
	switch len(parts) {
	case 1:
		t.words[word] = term
	case 2:
		t.enter(g, parts[0]+parts[1], stem)
	}
}

func (t *thesaurus) knows(term string) bool { return t.groups[term] != nil }

// weight is that of a term's lightest group.
func (t *thesaurus) weight(term string) float32 {
	weight := float32(1)
	for _, g := range t.groups[term] {
		weight = min(weight, g.weight)
	}
	return weight
}

// halves splits a compound such as "sendmail" into the terms of two known words.
func (t *thesaurus) halves(word string) []string {
	const shortest = 3
	for i := len(word) - shortest; i >= shortest; i-- {
		if first := t.words[word[:i]]; first != "" {
			if second := cmp.Or(t.words[word[i:]], t.words[strings.TrimSuffix(word[i:], "s")]); second != "" {
				return []string{first, second}
			}
		}
	}
	return nil
}
