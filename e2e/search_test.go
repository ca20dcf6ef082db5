package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func searchAs(t *testing.T, f *testbed.Federation, credsDir string, args ...string) testbed.Output {
	return f.CLI(t.Context(), "", append([]string{"registry", "search", "--creds", credsDir}, args...)...)
}

// wantHits checks a search's hits, each written as SERVICE.OPERATION/VERSION@REGION, in any order.
func wantHits(t *testing.T, output testbed.Output, want ...string) {
	t.Helper()
	var result wire.SearchResult
	check(t, json.Unmarshal([]byte(succeed(t, output)), &result))
	var got []string
	for _, hit := range result.Hits {
		got = append(got, fmt.Sprintf("%s.%s/%s@%s", hit.Service, hit.Operation, hit.Version, hit.Region))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the hits are %v, not %v", got, want)
	}
}

func namedOperation(name string) reach.Operation {
	return reach.RawFunc(name, func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil })
}

func TestSearchShowsWhatTheAskerMayCallInAllRegions(t *testing.T) {
	f := shared(t)
	seeker := issue(t, f, "us", "seeker", wire.Grants{})
	register := func(region, definition string) {
		succeed(t, f.CLI(t.Context(), "", "registry", "register", "-f", writeFile(t, "service.yaml", definition), "--creds", f.AdminDir(region)))
	}
	wantText(t, succeed(t, searchAs(t, f, seeker, "alpaca")), "Nothing matches")

	const shear = "capabilities: [{name: shear, description: Shears an alpaca 羊驼剪毛, schema: {properties: {fleece: {type: string}}}}]"
	register("us", "service: farm\nversion: 1\nacl: [seeker]\n"+shear)
	register("us", "service: farm\nversion: 2\nacl: [seeker]\n"+shear)
	register("us", "service: alpaca-private\ncapabilities: [{name: alpaca}]")
	register("eu", "service: alpaca-domestic\nexport: false\nacl: [seeker@us]\n"+shear)
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "ranch", ACL: []string{"seeker@us"}}, namedOperation("feedAlpaca"))
	check(t, f.WaitForService(t.Context(), seeker, "ranch"))

	wantHits(t, searchAs(t, f, seeker, "--json", "alpacas"), "farm.shear/2@us", "ranch.feedAlpaca/1@eu")
	wantHits(t, searchAs(t, f, seeker, "--json", "alpaca", "--region", "us", "--limit", "1"), "farm.shear/2@us")
	wantHits(t, searchAs(t, f, seeker, "--json", "给羊驼剪毛", "--limit", "1"), "farm.shear/2@us")
	wantHits(t, searchAs(t, f, f.AdminDir("us"), "--json", "alpaca"), "alpaca-private.alpaca/1@us", "farm.shear/2@us", "ranch.feedAlpaca/1@eu")
	wantText(t, succeed(t, searchAs(t, f, seeker, "feed", "my", "alpaca", "--schemas")), "feedAlpaca", "yes", "fleece")

	rule := `policy alpacas { match { service == "alpaca-private" } action { effect = "allow" } }`
	succeed(t, f.CLI(t.Context(), "", "policy", "apply", "-f", writeFile(t, "alpacas.policy", rule), "--creds", f.AdminDir("us")))
	for _, hub := range f.Hubs("us") {
		var result wire.SearchResult
		check(t, connect(t, f, seeker, hub).Request(t.Context(), wire.MethodSearch, wire.SearchQuery{Query: "alpaca", Limit: 1}, &result))
		if len(result.Hits) != 1 || result.Hits[0].Service != "alpaca-private" || result.Hits[0].Online {
			t.Fatalf("after the allow, %s finds %+v", hub.Node, result)
		}
	}

	fail(t, searchAs(t, f, seeker, " "), "the query is empty")
	fail(t, searchAs(t, f, seeker, strings.Repeat("羊", 1001)), "longer than 1000")
	fail(t, searchAs(t, f, seeker, "alpaca", "--limit", "-1"), "use 1 to 100")
	fail(t, searchAs(t, f, seeker, "alpaca", "--region", "mars"), `no region "mars"`)
}

func TestSearchByMeaningAndWithARegionDown(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Input []string `json:"input"`
		}
		if err := json.UnmarshalRead(r.Body, &request); err != nil {
			return
		}
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(slices.Repeat([]string{`{"embedding":[1,2]}`}, len(request.Input)), ","))
	}))
	t.Cleanup(model.Close)
	f := private(t, testbed.Options{HubsPerRegion: 1, Settings: fmt.Sprintf("search: {embeddings: {url: %q, model: tiny}}", model.URL)})
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "kennel"}, namedOperation("walk"))
	eventually(t, "a hit by meaning", func() bool {
		return strings.Contains(succeed(t, searchAs(t, f, f.AdminDir("eu"), "puppy")), "kennel")
	})

	check(t, f.Hub("eu-1").Kill())
	output := searchAs(t, f, f.AdminDir("us"), "--json", "walking")
	wantHits(t, output, "kennel.walk/1@us")
	wantText(t, output.Stderr, "eu could not be asked")
}
