package search

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func everything(*registry.Service, *wire.Definition, *wire.Capability) bool { return true }

func indexOf(services ...*registry.Service) *Index {
	x := NewIndex()
	for _, s := range services {
		x.Set(s.Name, s)
	}
	return x
}

func names(matches []Match) (names []string) {
	for _, m := range matches {
		names = append(names, m.Service.Name+"."+m.Operation)
	}
	return names
}

func find(x *Index, text string) []string {
	return names(x.Search(Query{Text: text, Limit: 10, Visible: everything}))
}

func TestWaysToMatch(t *testing.T) {
	s := service("s", "getHTTPStatus", "turn_on", "turn_off", "invoice.create", "GitHubSync", "a 查询物流轨迹", "b Temperatures by time zone", "nested", "c")
	operations := s.Versions[0].Definition.Capabilities
	operations[7].Schema = []byte(`{"type":"object","properties":{"rows":{"items":{"properties":{"zebraId":{"description":"a giraffe","enum":["okapi"]}}}}}}`)
	operations[8].SharedID = "llama.shear"
	x := indexOf(s)
	for query, want := range map[string]string{
		"http": "getHTTPStatus", "ＨＴＴＰ": "getHTTPStatus", "gethttpstatus": "getHTTPStatus", "github": "GitHubSync",
		"turn it off": "turn_off", "turn it on": "turn_on", "invoicing": "invoice.create", "new bill": "invoice.create",
		"invocie": "invoice.create", "invo": "invoice.create", "新建发票": "invoice.create", "物流": "a", "轨": "a", "track a parcel": "a",
		"timezone": "b", "temprature": "b", "zebra": "nested", "giraffes": "nested", "okapi": "nested", "shearing": "c",
	} {
		if got := find(x, query); len(got) == 0 || got[0] != "s."+want {
			t.Errorf("%q finds %v, not %s first", query, got, want)
		}
	}
	for _, query := range []string{"", "the of a", "?!", "xylophone", "object properties", "的"} {
		if got := find(x, query); got != nil {
			t.Errorf("%q finds %v", query, got)
		}
	}
}

func TestTheThesaurusLeadsToOtherWords(t *testing.T) {
	x := indexOf(service("s", "logout", "login", "sendmail", "deleteRow", "addRow", "thermostat", "a 请假", "b 假发"))
	for query, want := range map[string]string{
		"sign in": "login", "sign the old user out": "logout", "log me out": "logout", "email": "sendmail", "removerow": "deleteRow",
		"get rid of a row": "deleteRow", "chilly": "thermostat", "请个假": "a", "day off": "a", "退出登录": "logout",
	} {
		if got := find(x, query); len(got) == 0 || got[0] != "s."+want {
			t.Errorf("%q finds %v, not %s first", query, got, want)
		}
	}
	if got := find(indexOf(service("s", "chilly")), "thermostat"); got != nil {
		t.Errorf("a hint leads backwards to %v", got)
	}
}

func TestEveryEntryOfTheThesaurusCanMatch(t *testing.T) {
	l := newLanguage()
	for _, line := range thesaurusLines() {
		words, hints, _ := strings.Cut(strings.TrimLeft(line, "*~"), ">")
		for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return r == ' ' || r == '_' }) {
			if characters := []rune(word); !slices.Equal(humps(word), []string{word}) || unspaced(characters[0]) && len(characters) > longestWord {
				t.Errorf("no text is split into %q", word)
			}
		}
		for hint := range strings.FieldsSeq(hints) {
			if l.words[hint] == "" {
				t.Errorf("the hint %q names no group", hint)
			}
		}
	}
}

func TestTheRestOfAServiceBreaksATie(t *testing.T) {
	x := indexOf(service("a", "stock", "shelf"), service("b", "stock", "dividend"))
	if got := find(x, "stock dividend"); slices.Index(got, "b.stock") > slices.Index(got, "a.stock") {
		t.Fatal(got)
	}
}

func TestVersionsOfAnOperationMatchOnce(t *testing.T) {
	s := service("s", "quote Prices")
	s.Versions = append(s.Versions, service("s", "Quote Prices a parcel").Versions...)
	if got := find(indexOf(s), "price of a parcel"); !slices.Equal(got, []string{"s.Quote"}) {
		t.Fatal(got)
	}
}

func TestHiddenOperationsTakeNoPlaceAndAreAskedAboutOnce(t *testing.T) {
	x, refusals := indexOf(service("a", "quote"), service("b", "other Gives a quote, among much else")), 0
	query := Query{Text: "quote", Limit: 1, Audience: "guest", Visible: func(s *registry.Service, _ *wire.Definition, _ *wire.Capability) bool {
		if s.Name == "a" {
			refusals++
		}
		return s.Name != "a"
	}}
	for range 2 {
		if got := names(x.Search(query)); !slices.Equal(got, []string{"b.other"}) || refusals != 1 {
			t.Fatalf("%v after %d refusals", got, refusals)
		}
	}
	if got := find(x, "quote"); got[0] != "a.quote" {
		t.Fatalf("another audience finds %v", got)
	}
}

func TestAChangedIndexEqualsAFreshOne(t *testing.T) {
	pool := []string{"create Adds an order", "delete Cancels an order", "quote 估算运费", "track Tracks parcels (orderId)"}
	changed := NewIndex()
	current := map[string]*registry.Service{}
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			name := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name")
			delete(current, name)
			if operations := rapid.SliceOfDistinct(rapid.SampledFrom(pool), rapid.ID).Draw(t, "operations"); len(operations) > 0 {
				current[name] = service(name, operations...)
			}
			changed.Set(name, current[name])
		}
		query := Query{Text: "remove order price", Limit: 4, Visible: everything}
		fresh := indexOf(slices.Collect(maps.Values(current))...)
		if got, want := changed.Search(query), fresh.Search(query); !slices.Equal(got, want) || len(changed.terms) != len(fresh.terms) {
			t.Fatalf("%v, not %v", got, want)
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add("getURLs 查询\xff İstanbul's", `{"properties":{"a":[{"title":"b"}]}}`)
	f.Add(strings.Repeat("é", 3000), `"text"`)
	x := NewIndex()
	f.Fuzz(func(t *testing.T, text, schema string) {
		s := service("s", "op "+text)
		s.Versions[0].Definition.Capabilities[0].Schema = []byte(schema)
		x.Set("s", s)
		for _, match := range x.Search(Query{Text: text, Limit: 1, Visible: everything}) {
			if !(match.Score > 0 && match.Score <= 1.001) {
				t.Errorf("score %v", match.Score)
			}
		}
		if x.Set("s", nil); len(x.terms) > 0 {
			t.Errorf("%d terms are left", len(x.terms))
		}
	})
}
