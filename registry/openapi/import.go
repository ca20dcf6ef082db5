package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// maxFaults is how many faults of schemas are listed one by one.
const maxFaults = 20

// Options say what to import, and as what.
type Options struct {
	Service, Version, BaseURL string
	ACL                       []string
	// SecretID names the secret for the security scheme Scheme, by default the one that most operations accept.
	SecretID, Scheme string
	// ClientID makes that secret an OAuth2 client's. TokenURL replaces the scheme's.
	ClientID, TokenURL string
	// An operation is imported if it matches each of these lists that is not empty. Tags and Paths are patterns.
	Tags, Paths, Methods []string
	// DefinitionBytes is the size that the definition must fit in.
	DefinitionBytes int
}

// Imported is a document as a service.
type Imported struct {
	Definition *wire.Definition
	// Filtered counts the operations that the options did not choose.
	Filtered int
	LeftOut  []LeftOut
	// Notes say where the service is not quite as the document has it.
	Notes []string
}

// LeftOut is an operation that could not be imported.
type LeftOut struct {
	Name   string `json:"name"`
	Method string `json:"method"`
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

type importer struct {
	Options
	Imported
	document *node
	// current is the operation being read, and faults are the places already reported.
	current string
	faults  map[string]bool
}

// Import turns an OpenAPI 2.0, 3.0 or 3.1 document into the definition of an HTTP
// service. A fault costs at most the operation that has it, so the definition may have none.
func Import(document jsontext.Value, options Options) (*Imported, error) {
	root, err := parse(document, "")
	if err != nil {
		return nil, err
	}
	isSwagger := strings.HasPrefix(root.get("swagger").scalar(), "2")
	if !isSwagger && !isVersion3(root) {
		return nil, errors.New("this is no OpenAPI 2.0, 3.0 or 3.1 document: it needs a top-level openapi: 3.x or swagger: 2.0")
	}
	im := &importer{Options: options, document: root, faults: make(map[string]bool)}
	all := routesOf(root)
	if len(all) == 0 {
		return nil, errors.New("the document has no operation under paths")
	}
	var routes []route
	var names []string
	for i, name := range distinctNames(all) {
		if im.chooses(all[i]) {
			routes, names = append(routes, all[i]), append(names, name)
		}
	}
	if im.Filtered = len(all) - len(routes); len(routes) == 0 {
		return nil, fmt.Errorf("none of the document's %d operations matches the filters; leave one out, or use * in a pattern", len(all))
	}
	security, err := im.chooseSecurity(routes)
	if err != nil {
		return nil, err
	}
	im.begin(security.auth)
	var operations []*operation
	for i, r := range routes {
		r.imported, r.key = true, security.key
		r.anonymous = security.auth == nil && !strings.Contains(im.BaseURL, "@")
		if op, err := im.read(r, isSwagger); err != nil {
			im.LeftOut = append(im.LeftOut, LeftOut{names[i], r.method, r.path, causeOf(err)})
		} else {
			op.Name = names[i]
			operations, im.Definition.Capabilities = append(operations, op), append(im.Definition.Capabilities, op.Capability)
		}
	}
	return &im.Imported, im.addSchemas(operations)
}

func causeOf(err error) string {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Message
	}
	return err.Error()
}

func (im *importer) note(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

func (im *importer) chooses(r route) bool {
	tagged := func(tag *node) bool { return wire.MatchAny(im.Tags, tag.scalar()) }
	isMethod := func(method string) bool { return strings.EqualFold(method, r.method) }
	return (len(im.Tags) == 0 || slices.ContainsFunc(r.node.get("tags").elements(), tagged)) &&
		(len(im.Paths) == 0 || wire.MatchAny(im.Paths, r.path)) &&
		(len(im.Methods) == 0 || slices.ContainsFunc(im.Methods, isMethod))
}

func (im *importer) begin(auth *wire.Auth) {
	info := im.document.get("info")
	im.Definition = &wire.Definition{
		Service: im.Service, Version: im.Version, ACL: im.ACL,
		Description: cmp.Or(info.get("summary").string(), info.get("title").string()),
		Endpoint:    wire.Endpoint{Transport: &wire.Transport{BaseURL: im.BaseURL}, Auth: auth},
	}
	server := im.document.get("basePath").string()
	if servers := im.document.get("servers").elements(); len(servers) > 0 {
		server = servers[0].get("url").string()
	}
	if own := pathOf(server); own != "" && pathOf(im.BaseURL) == "" {
		im.note("The document's server has the path /%.100s, and the base URL has none. Add it there if the endpoint needs it.", own)
	}
}

func pathOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.Trim(u.Path, "/")
}

func (im *importer) read(r route, isSwagger bool) (op *operation, err error) {
	if isSwagger && r.broken == nil {
		if r, err = r.upgraded(im.document); err != nil {
			return nil, err
		}
	}
	if op, err = r.operation(); err != nil {
		return nil, err
	}
	if op.HTTP == nil {
		return nil, errors.New("it is a hub's own export, not an endpoint's; put the document under openapi in a definition instead")
	}
	if r.key != nil && r.key.In != wire.InHeader {
		op.HTTP.Key = r.key
	}
	return op, op.HTTP.Check()
}

// addSchemas gives payloads all the room that they need, and answers what is left.
func (im *importer) addSchemas(operations []*operation) error {
	bare, err := json.Marshal(im.Definition)
	if err != nil {
		return err
	}
	compiles := make(map[string]bool)
	requests, answers := newLibrary(&mender{"readOnly", compiles, im.report}), newLibrary(&mender{"writeOnly", compiles, im.report})
	drafts := make([][2]*draft, len(operations))
	for i, op := range operations {
		im.current = op.Name
		drafts[i] = [2]*draft{requests.draft(op.input), answers.draft(op.output)}
	}
	if more := len(im.faults) - maxFaults; more > 0 {
		im.note("%d more faults in schemas are ignored.", more)
	}
	const keyBytes, reserve = 64, 1024 // for the keys of the schemas, and for the defaults that a hub fills in
	room := im.DefinitionBytes - len(bare) - keyBytes*len(operations) - reserve
	s := scale{perPart: im.DefinitionBytes / totalParts}
	requestShare, answerShare := s.share(requests, room), 0
	if requestShare >= room {
		answerShare = s.share(answers, room-s.total(requests, requestShare))
	}
	var cut [2]int
	for i, op := range operations {
		c := &im.Definition.Capabilities[i]
		var whole bool
		if c.Schema, whole = s.write(drafts[i][0], requestShare); !whole {
			cut[0]++
		}
		if c.OutputSchema, whole = s.write(drafts[i][1], answerShare); !whole && op.output != nil {
			cut[1]++
		}
	}
	for i, what := range []string{"payloads", "answers"} {
		if cut[i] > 0 {
			im.note("To keep the service small enough, the %s of %d operations are checked in less depth or not at all. Import fewer with --tag or --path to keep more.", what, cut[i])
		}
	}
	return nil
}

// report notes a fault in a schema once, with the first operation that meets it.
func (im *importer) report(err error) {
	if cause := causeOf(err); !im.faults[cause] {
		if im.faults[cause] = true; len(im.faults) <= maxFaults {
			im.note("%s does not check a part of its schema: %s.", im.current, cause)
		}
	}
}
