package openapi

import (
	"slices"
	"sort"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	defsBase = "#/$defs/"
	// totalParts is about how many subschemas a hub compiles in a second or two.
	totalParts = 50_000
	// maxParts and maxDepth keep one schema well within what compiles quickly.
	maxParts = 4000
	maxDepth = 200
)

// library holds a document's schemas for one direction. Each is mended and
// written once, however many operations need it.
type library struct {
	bundle *bundle
	pieces map[string]*piece
	// byText lets operations with the same schema share the work, as the hub does.
	byText map[string]*draft
	drafts []*draft
}

// piece is one schema as text, with the names that it refers to.
type piece struct {
	text         jsontext.Value
	refs         []string
	parts, depth int
}

// draft is a schema that stands alone and can be cut short. Its definitions are
// in order of distance, and those that are cut accept anything.
type draft struct {
	library *library
	root    *piece
	names   []string
	// steps[i] is the size of the root with the first i definitions.
	steps []step
	uses  int
}

type step struct{ bytes, parts, names int }

func newLibrary(m *mender) *library {
	b := newBundle(new(fullBudget), defsBase)
	b.rewrite = func(schema *node) (*node, error) { return m.mend(schema), nil }
	return &library{bundle: b, pieces: make(map[string]*piece), byText: make(map[string]*draft)}
}

func (l *library) newPiece(schema *node) *piece {
	p := &piece{text: schema.json()}
	var walk func(n *node, depth int)
	walk = func(n *node, depth int) {
		if n == nil {
			return
		}
		if p.depth = max(p.depth, depth); n.is('{') {
			p.parts++
		}
		if name, ok := strings.CutPrefix(n.get("$ref").string(), defsBase); ok && l.bundle.defs.get(name) != nil {
			p.refs = append(p.refs, name)
		}
		for _, item := range n.items {
			walk(item, depth+1)
		}
	}
	if walk(schema, 0); p.depth > maxDepth {
		return &piece{text: jsontext.Value("{}"), parts: 1}
	}
	return p
}

func (l *library) piece(name string) *piece {
	if l.pieces[name] == nil {
		l.pieces[name] = l.newPiece(l.bundle.defs.get(name))
	}
	return l.pieces[name]
}

// draft returns nil for no schema, and for one that there is no room to work on.
func (l *library) draft(schema *node) *draft {
	if schema == nil || *l.bundle.budget < 0 {
		return nil
	}
	moved, err := l.bundle.move(schema)
	if err != nil {
		return nil
	}
	root := l.newPiece(moved)
	d := l.byText[string(root.text)]
	if d == nil {
		d = &draft{library: l, root: root}
		d.measure()
		l.byText[string(root.text)], l.drafts = d, append(l.drafts, d)
	}
	d.uses++
	return d
}

func (d *draft) measure() {
	size, seen := step{bytes: len(`,"$defs":{}`)}, make(map[string]bool)
	for next := d.root; ; next = d.library.piece(d.names[len(d.steps)-1]) {
		for _, name := range next.refs {
			if !seen[name] {
				seen[name], d.names = true, append(d.names, name)
				size.bytes, size.parts = size.bytes+len(name)+len(`"":{},`), size.parts+1
			}
		}
		size = step{size.bytes + len(next.text), size.parts + next.parts - 1, len(d.names)}
		if size.parts > maxParts && len(d.steps) > 0 || size.parts > totalParts/2 {
			return
		}
		if d.steps = append(d.steps, size); len(d.steps) > len(d.names) {
			return
		}
	}
}

// scale weighs schemas by their bytes and by the time that their parts take to compile.
type scale struct{ perPart int }

// within returns how many of a draft's steps weigh at most limit.
func (s scale) within(d *draft, limit int) int {
	return sort.Search(len(d.steps), func(i int) bool { return d.steps[i].bytes+s.perPart*d.steps[i].parts > limit })
}

// total is the weight of a library whose schemas are each cut at limit.
func (s scale) total(l *library, limit int) (weight int) {
	for _, d := range l.drafts {
		if n := s.within(d, limit); n > 0 {
			weight += d.uses*d.steps[n-1].bytes + s.perPart*d.steps[n-1].parts
		}
	}
	return weight
}

// share returns the most that each schema may weigh if all are to fit in room. The largest are cut first.
func (s scale) share(l *library, room int) int {
	return sort.Search(max(room, 0), func(limit int) bool { return s.total(l, limit+1) > room })
}

// write returns the schema cut at limit, or nil if not even its root fits.
func (s scale) write(d *draft, limit int) (schema jsontext.Value, whole bool) {
	if d == nil || s.within(d, limit) == 0 {
		return nil, false
	}
	kept := s.within(d, limit) - 1
	names, defs := d.names[:d.steps[kept].names], object()
	if len(names) == 0 {
		return d.root.text, true
	}
	for i, name := range names {
		if defs.set(name, object()); i < kept {
			defs.set(name, &node{raw: d.library.piece(name).text})
		}
	}
	return append(defs.appendTo(slices.Concat(d.root.text[:len(d.root.text)-1], []byte(`,"$defs":`))), '}'), kept == len(names)
}
