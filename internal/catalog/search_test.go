package catalog

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/finder"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

func TestHugeSchemasDoNotMakeAHugeAnswer(t *testing.T) {
	schema := make([]byte, hitBytes*2/3)
	hits := BestHits([]wire.SearchHit{{Score: 0.1}, {Score: 0.5, Schema: schema}, {Score: 0.5, Schema: schema, Online: true}}, 2)
	if len(hits) != 2 || !hits[0].Online || hits[0].Schema == nil || hits[1].Schema != nil {
		t.Fatal("only the online hit should come first and keep its schema")
	}
}

type noRisk struct{ router.Risk }

func (noRisk) Score(*wire.Caller) int { return 0 }

// largeRegistry has 100,000 operations that all say "get" and "record". The caller "few" may call 20 of them.
func largeRegistry(b *testing.B) *registry.Store {
	store, random := registry.NewStore(), rand.New(rand.NewPCG(1, 2))
	common := strings.Fields("order customer invoice price user file message status create delete update list search payment report 查询 订单")
	zipf := rand.NewZipf(random, 1.1, 4, 20_000)
	word := func() string {
		n := int(zipf.Uint64())
		if n < len(common) {
			return common[n]
		}
		return fmt.Sprintf("%co%c%ca%c", 'a'+n%26, 'a'+n/26%26, 'a'+n/676%26, 'k'+n/17576)
	}
	for s := range 5000 {
		d := &wire.Definition{Service: fmt.Sprint("service-", s), Description: word() + " " + word(), ACL: []string{"all"}}
		if s == 2500 {
			d.ACL = append(d.ACL, "few")
		}
		for o := range 20 {
			op := wire.Capability{Name: fmt.Sprint("get_", common[random.IntN(15)], o), Description: "Gets a record"}
			for range 12 {
				op.Description += " " + word()
			}
			op.Schema = fmt.Appendf(nil, `{"properties":{"id":{},%q:{"description":%q}}}`, word(), word())
			d.Capabilities = append(d.Capabilities, op)
		}
		if err := registry.Check(d); err != nil {
			b.Fatal(err)
		}
		command, err := (&registry.Command{Register: &registry.Register{Definition: d}}).Encode()
		if err != nil {
			b.Fatal(err)
		}
		if refusal, err := store.Apply(uint64(s+1), command); err != nil || refusal != nil {
			b.Fatal(err, string(refusal))
		}
	}
	return store
}

func heapMiB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func BenchmarkSearch(b *testing.B) {
	store := largeRegistry(b)
	rules, err := policy.Compile("us", nil)
	if err != nil {
		b.Fatal(err)
	}
	c := &Catalog{Region: "us", View: store.View, Instances: new(balance.Directory)}
	c.Router = router.New(router.Config{Region: "us", View: store.View, Risk: noRisk{}, Policy: func() *policy.Policy { return rules }})
	f := finder.New(store.View, nil)
	search := func(b *testing.B, caller, text string) int {
		hits, err := c.Search(b.Context(), f, Viewer{Caller: &wire.Caller{Name: caller, Region: "us"}}, wire.SearchQuery{Query: text, Limit: 10})
		if err != nil {
			b.Fatal(err)
		}
		return len(hits)
	}
	before, start := heapMiB(), time.Now()
	search(b, "all", "record")
	built := time.Since(start)
	size := heapMiB() - before

	const sentence = "find the customer order and update its invoice price or payment status record"
	for _, run := range [][3]string{
		{"common", "all", "get record"}, {"sentence", "all", sentence}, {"Chinese", "all", "查询客户的订单状态"},
		{"typos", "all", "custmer invocie paymnet"}, {"sees-few", "few", sentence},
		{"long", "all", "get list search create delete update the order, customer, invoice, price, user, file, message, status, payment and report record " +
			"or show, find, add, remove, change a purchase, client, bill, cost, account, document, chat or state 查询订单"},
	} {
		b.Run(run[0], func(b *testing.B) {
			search(b, run[1], run[2])
			for b.Loop() {
				if search(b, run[1], run[2]) != 10 {
					b.Fatal("too few hits")
				}
			}
			b.ReportMetric(size, "index-MiB")
			b.ReportMetric(built.Seconds(), "indexing-s")
		})
	}
	b.Run("first-search-denied-by-rule", func(b *testing.B) {
		allowing := rules
		defer func() { rules = allowing }()
		for b.Loop() {
			if rules, err = policy.Compile("us", []*wire.RuleSet{{Name: "closed", Rules: []wire.Rule{{Action: wire.Action{Effect: "deny"}}}}}); err != nil {
				b.Fatal(err)
			}
			if search(b, "all", sentence) != 0 {
				b.Fatal("a denied caller has hits")
			}
		}
	})
	b.Run("first-search-in-no-acl", func(b *testing.B) {
		for b.Loop() {
			search(b, fmt.Sprint("stranger-", rand.Int()), sentence)
		}
	})
}
