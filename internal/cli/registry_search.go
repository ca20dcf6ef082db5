package cli

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func registrySearchCommand() *cobra.Command {
	var query wire.SearchQuery
	cmd := &cobra.Command{
		Use:   "search WORDS...",
		Short: "Find capabilities by describing what you need",
		Long:  "Rank the operations of all regions against a query in English or Chinese. It shows those that this identity may call or provides.",
		Example: `  reach registry search how much to ship a parcel
  reach registry search 查询天气 --limit 3 --schemas --json`,
		Args: arguments(1, math.MaxInt),
	}
	cmd.Flags().IntVar(&query.Limit, "limit", wire.DefaultHits, fmt.Sprintf("the most hits to show, up to %d", wire.MaxHits))
	cmd.Flags().StringVar(&query.Region, "region", "", "only this region's capabilities")
	cmd.Flags().BoolVar(&query.Schemas, "schemas", false, "show each hit's schemas too")
	return clientCommand(cmd, func(s *session, words []string) error {
		query.Query = strings.Join(words, " ")
		result, err := ask[wire.SearchResult](s, wire.MethodSearch, query)
		if err != nil {
			return err
		}
		warnUnreachable(cmd, result.Unreachable)
		return show(cmd, result, func(w io.Writer) { describeHits(w, result.Hits) })
	})
}

func describeHits(w io.Writer, hits []wire.SearchHit) {
	if len(hits) == 0 {
		say(w, "Nothing matches. Try other words, or see `reach registry list`.")
		return
	}
	table := display.NewTable("SCORE", "SERVICE", "OPERATION", "VERSION", "REGION", "ONLINE", "DESCRIPTION")
	for _, hit := range hits {
		table.Add(fmt.Sprintf("%.2f", hit.Score), hit.Service, hit.Operation, hit.Version, hit.Region, hit.Online, display.Shorten(hit.Description, 60))
	}
	table.Print(w)
	for _, hit := range hits {
		if len(hit.Schema) > 0 {
			say(w, "%s.%s in %s takes %s", hit.Service, hit.Operation, hit.Region, hit.Schema)
		}
		if len(hit.OutputSchema) > 0 {
			say(w, "%s.%s in %s gives %s", hit.Service, hit.Operation, hit.Region, hit.OutputSchema)
		}
	}
}
