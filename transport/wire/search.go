package wire

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MethodSearch takes a SearchQuery and gives a SearchResult.
const MethodSearch = "reach.registry.search"

// The limits of a search.
const (
	DefaultHits = 10
	MaxHits     = 100
	// MaxQueryLength is in characters.
	MaxQueryLength = 1000
)

// SearchQuery asks for capabilities in plain language.
type SearchQuery struct {
	Query  string `json:"query"`
	Limit  int    `json:"limit,omitzero"`
	Region string `json:"region,omitempty"`
	// Schemas asks for each hit's schemas.
	Schemas bool `json:"schemas,omitzero"`
}

// Check refuses a malformed query, and brings its limit within bounds.
func (q *SearchQuery) Check() error {
	switch {
	case strings.TrimSpace(q.Query) == "":
		return Refuse(InvalidPayload, `the query is empty; say what you need, such as "track a parcel"`)
	case utf8.RuneCountInString(q.Query) > MaxQueryLength:
		return Refuse(TooLarge, "the query is longer than %d characters; a few words find more", MaxQueryLength)
	case q.Limit < 0:
		return Refuse(InvalidPayload, "the limit is %d; use 1 to %d, or leave it out for %d", q.Limit, MaxHits, DefaultHits)
	}
	q.Limit = min(cmp.Or(q.Limit, DefaultHits), MaxHits)
	return nil
}

// SearchResult lists hits, best first.
type SearchResult struct {
	Hits []SearchHit `json:"hits"`
	// Unreachable names the regions that could not be asked.
	Unreachable []string `json:"unreachable,omitempty"`
}

// SearchHit is one operation of a service in one region.
type SearchHit struct {
	Service     string `json:"service"`
	Operation   string `json:"operation"`
	SharedID    string `json:"capability,omitempty"`
	Version     string `json:"version"`
	Region      string `json:"region"`
	Description string `json:"description,omitempty"`
	// Score is from 0 to 1. It orders the hits of one query.
	Score float64 `json:"score"`
	// Online is set if an instance of this version is online.
	Online       bool           `json:"online"`
	Schema       jsontext.Value `json:"schema,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
}
