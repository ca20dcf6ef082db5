package search

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func dataLines(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.DeleteFunc(lines, func(line string) bool { return line[0] == '#' })
}

func testCatalog(t testing.TB) (services []*registry.Service) {
	for pair := range slices.Chunk(dataLines(t, "catalog.txt"), 2) {
		name, description, _ := strings.Cut(pair[0], ": ")
		s := service(name, strings.Split(pair[1], "; ")...)
		s.Versions[0].Definition.Description = description
		services = append(services, s)
	}
	return services
}

// service makes one version from operations written as "NAME DESCRIPTION (PROPERTIES)".
func service(name string, operations ...string) *registry.Service {
	definition := &wire.Definition{Service: name, Version: "1"}
	for _, text := range operations {
		var operation wire.Capability
		text, properties, hasSchema := strings.Cut(strings.TrimSuffix(text, ")"), " (")
		operation.Name, operation.Description, _ = strings.Cut(text, " ")
		if hasSchema {
			operation.Schema = []byte(`{"properties":{"` + strings.ReplaceAll(properties, " ", `":{},"`) + `":{}}}`)
		}
		definition.Capabilities = append(definition.Capabilities, operation)
	}
	return &registry.Service{Name: name, Versions: []*registry.Version{{Definition: definition, Digest: strings.Join(operations, ";")}}}
}

func TestTheRightCapabilityIsInTheTopFive(t *testing.T) {
	const leastPercent = 90
	services := testCatalog(t)
	whole := indexOf(services...)
	if whole.live < 500 {
		t.Fatalf("the catalog has %d capabilities", whole.live)
	}
	layouts := map[string][]*Index{"one region": {whole}, "uneven regions": {indexOf(services[:2]...), indexOf(services[2:40]...), indexOf(services[40:]...)}}
	for _, file := range []string{"tuning1.txt", "tuning2.txt", "fresh.txt"} {
		for layout, regions := range layouts {
			t.Run(file+" "+layout, func(t *testing.T) {
				queries, right := dataLines(t, file), 0
				for _, line := range queries {
					query, answers, _ := strings.Cut(line, " | ")
					var merged []Match
					for _, region := range regions {
						merged = append(merged, region.Search(Query{Text: query, Limit: 5, Visible: everything})...)
					}
					slices.SortFunc(merged, compare)
					top := names(merged[:min(5, len(merged))])
					if slices.ContainsFunc(strings.Fields(answers), func(answer string) bool { return slices.Contains(top, answer) }) {
						right++
					} else {
						t.Logf("missed %s: %v", line, top)
					}
				}
				if t.Logf("right for %d of %d", right, len(queries)); right*100 < leastPercent*len(queries) {
					t.Errorf("that is below %d%%", leastPercent)
				}
			})
		}
	}
}
