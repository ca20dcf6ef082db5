package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

func registryShiftCommand() *cobra.Command {
	var (
		request wire.Shift
		end     bool
	)
	cmd := &cobra.Command{
		Use:   "shift SERVICE (TARGET=PERCENT... | --clear)",
		Short: "Move traffic between versions or endpoints",
		Long: `Divide a service's calls between versions, instance ids or endpoint URLs. The
percentages add up to 100, and what is not listed gets no calls. A version at 0
is reached only by callers that ask for it.`,
		Example: `  reach registry shift shipping 2.0.0=90 2.1.0=10
  reach registry shift shipping https://old.internal=50 https://new.internal=50
  reach registry shift shipping --clear`,
		Args: arguments(1, math.MaxInt),
	}
	cmd.Flags().BoolVar(&end, "clear", false, "end the shift, so that every version takes traffic")
	return orFlags(clientCommand(cmd, func(s *session, args []string) (err error) {
		if request.Service, args = args[0], args[1:]; strings.Contains(request.Service, "=") || end == (len(args) > 0) {
			return misuse("name the service, and then give either VERSION=PERCENT arguments or --clear")
		}
		if request.Shares, err = parseShares(args); err != nil {
			return err
		}
		shift, err := ask[wire.Shift](s, wire.MethodShift, request)
		if err != nil {
			return err
		}
		return show(cmd, shift, func(w io.Writer) {
			say(w, "Calls to %s now go to %s.", shift.Service, cmp.Or(describeShares(shift.Shares), "every version"))
		})
	}), "service")
}

func parseShares(args []string) (shares []wire.Share, err error) {
	for _, arg := range args {
		i := strings.LastIndex(arg, "=")
		percent, err := strconv.ParseFloat(strings.TrimSuffix(arg[i+1:], "%"), 64)
		if i < 1 || err != nil || math.IsNaN(percent) || math.IsInf(percent, 0) {
			return nil, misuse("%q is not a share; write VERSION=PERCENT, as in 2.1.0=10", arg)
		}
		shares = append(shares, wire.Share{Target: arg[:i], Percent: percent})
	}
	return shares, nil
}

func describeShares(shares []wire.Share) string {
	parts := make([]string, len(shares))
	for i, share := range shares {
		parts[i] = fmt.Sprintf("%s (%g%%)", cmp.Or(share.Instance, share.Version), share.Percent)
	}
	return strings.Join(parts, ", ")
}
