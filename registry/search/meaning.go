package search

import (
	"crypto/sha256"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// embeddedBytes keeps a text within the input of small models.
	embeddedBytes = 1000
	// leastLikeness is how far above the usual a similarity must be to count.
	leastLikeness = 0.1
	// priorUnlike stands for unrelated capabilities, so that in a tiny catalog a good match is not taken for the usual.
	priorUnlike = 4
)

// Vector is an embedding, kept at one byte for each dimension. The zero Vector is like nothing.
type Vector struct {
	parts []int8
	// scale brings parts to length 1.
	scale float32
}

// NewVector packs an embedding of any length and scale.
func NewVector(embedding []float64) Vector {
	var largest, squares float64
	for _, value := range embedding {
		largest = max(largest, math.Abs(value))
	}
	if largest == 0 {
		return Vector{}
	}
	parts := make([]int8, len(embedding))
	for i, value := range embedding {
		rounded := math.Round(value / largest * math.MaxInt8)
		parts[i], squares = int8(rounded), squares+rounded*rounded
	}
	return Vector{parts, float32(1 / math.Sqrt(squares))}
}

func (v Vector) cosine(other Vector) float32 {
	sum, parts := 0, other.parts[:len(v.parts)]
	for i, part := range v.parts {
		sum += int(part) * int(parts[i])
	}
	return min(1, float32(sum)*v.scale*other.scale)
}

type textKey [sha256.Size]byte

// meaning is the vector of a text, which all documents with that text share.
type meaning struct{ Vector }

// text is what is embedded for a document.
func (d *document) text() string {
	definition, operation := d.definition(), d.capability()
	text := strings.Join([]string{definition.Service, operation.Name, operation.SharedID, operation.Description, definition.Description, schemaText(operation.Schema)}, " ")
	return cut(strings.Join(strings.Fields(text), " "), embeddedBytes)
}

// Unembedded returns up to limit texts that still need [Index.Learn].
func (x *Index) Unembedded(limit int) (texts []string) {
	for id := x.embedded; id < len(x.documents) && len(texts) < limit; id++ {
		if d := &x.documents[id]; d.service != nil && d.meaning == nil {
			text := d.text()
			if d.meaning = x.meanings[sha256.Sum256([]byte(text))]; d.meaning == nil && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		if len(texts) == 0 {
			x.embedded = id + 1
		}
	}
	return texts
}

// Learn keeps a text's vector. It counts from the next call of [Index.Unembedded].
func (x *Index) Learn(text string, vector Vector) {
	x.meanings[sha256.Sum256([]byte(text))] = &meaning{vector}
}

func (x *Index) forgetUnusedMeanings() {
	if len(x.meanings) == 0 {
		return
	}
	used := map[*meaning]bool{}
	for id := range x.documents {
		d := &x.documents[id]
		if d.meaning == nil {
			d.meaning = x.meanings[sha256.Sum256([]byte(d.text()))]
		}
		used[d.meaning] = true
	}
	maps.DeleteFunc(x.meanings, func(_ textKey, m *meaning) bool { return !used[m] })
}

// scoreMeaning lets likeness to the query fill part of what each document's words left unmet.
// Models differ in how alike they find unrelated texts, so likeness counts from the catalog's mean.
func (x *Index) scoreMeaning(query Vector) {
	var sum, count float32
	for id := range x.documents {
		d, t := &x.documents[id], &x.tallies[id]
		if t.best = 0; d.service != nil && d.meaning != nil && len(d.meaning.parts) == len(query.parts) {
			t.best = query.cosine(d.meaning.Vector)
			sum, count = sum+t.best, count+1
		}
	}
	usual := max(0, sum/(count+priorUnlike))
	for id := range x.tallies {
		t := &x.tallies[id]
		if likeness := (t.best - usual) / (1 - usual); likeness > leastLikeness {
			t.total += (1 - t.total) * likeness
		}
	}
}
