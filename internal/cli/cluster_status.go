package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	readyPatience = 2 * time.Minute
	statusPause   = 100 * time.Millisecond
	// siblingPatience is how long a hub that only adds detail is waited for.
	siblingPatience = 2 * time.Second
)

func clusterStatusCommand() *cobra.Command {
	var hubs uint
	cmd := &cobra.Command{
		Use:     "status [--wait HUBS]",
		Short:   "Show each hub of the region, and its leader",
		Long:    "Show each hub of the region. Hubs at the same INDEX must have the same HASH.",
		Example: "  reach cluster status --creds fed/admin/us\n  reach cluster status --wait 3",
		Args:    arguments(0, 0),
	}
	cmd.Flags().UintVar(&hubs, "wait", 0, "wait up to two minutes for a leader, and for this `number` of hubs to take clients")
	return clientCommand(cmd, func(s *session, _ []string) (err error) {
		var status wire.ClusterStatus
		if hubs == 0 {
			status, err = s.clusterStatus()
		} else {
			status, err = s.awaitCluster("Waiting for the hubs", readyPatience, func(status wire.ClusterStatus) error { return checkReady(status, hubs) })
		}
		if err != nil {
			return err
		}
		return show(cmd, status, func(w io.Writer) { describeCluster(w, status) })
	})
}

func checkReady(status wire.ClusterStatus, want uint) error {
	var ready uint
	for _, h := range status.Hubs {
		if h.Voter && h.State != wire.HubUnreachable && !h.Unready {
			ready++
		}
	}
	if ready < want || status.Leader == "" {
		return fmt.Errorf("%d of %d hubs are ready, and the leader is %s; see `reach cluster status` and the hubs' logs", ready, want, cmp.Or(status.Leader, "unknown"))
	}
	return nil
}

// clusterStatus prefers the answer of a hub that tells versions. One of the first release leaves out the others' too.
func (s *session) clusterStatus() (wire.ClusterStatus, error) {
	tellsVersions := func(status wire.ClusterStatus) bool {
		return slices.ContainsFunc(status.Hubs, func(h wire.HubStatus) bool { return h.Version != "" })
	}
	status, err := ask[wire.ClusterStatus](s, wire.MethodClusterStatus, nil)
	if err != nil || tellsVersions(status) || s.namedHubs() != "" {
		return status, err
	}
	for _, h := range status.Hubs {
		if h.Node == status.Node || h.State == wire.HubUnreachable {
			continue
		}
		sibling := &session{Command: &cobra.Command{}, credsDir: s.credsDir, hubs: h.API}
		ctx, cancel := context.WithTimeout(s.Context(), siblingPatience)
		sibling.SetContext(ctx)
		fuller, err := ask[wire.ClusterStatus](sibling, wire.MethodClusterStatus, nil)
		cancel()
		if sibling.close(); err == nil && tellsVersions(fuller) {
			return fuller, nil
		}
	}
	return status, nil
}

// awaitCluster asks for the status until check accepts it. It rides out hubs that are starting or stopping.
func (s *session) awaitCluster(label string, patience time.Duration, check func(wire.ClusterStatus) error) (wire.ClusterStatus, error) {
	return display.Busy(s.ErrOrStderr(), label, func() (wire.ClusterStatus, error) {
		for giveUp := time.Now().Add(patience); ; {
			status, err := s.clusterStatus()
			if err == nil {
				err = check(status)
			} else if _, fromHub := errors.AsType[*wire.Error](err); !fromHub || errors.Is(err, wire.Unauthenticated) {
				return status, err
			}
			if err == nil || time.Now().After(giveUp) {
				return status, err
			}
			if !sleep.For(s.Context(), statusPause) {
				return status, err
			}
		}
	})
}

func describeCluster(w io.Writer, status wire.ClusterStatus) {
	if status.Leader == "" {
		say(w, "Region %s has no leader, says %s. Calls go on; writes wait for a majority of hubs.", status.Region, status.Node)
	} else {
		say(w, "Region %s is led by %s, says %s.", status.Region, status.Leader, status.Node)
	}
	table := display.NewTable("HUB", "API", "STATE", "VOTER", "TERM", "INDEX", "HASH", "SERVICES", "CONNECTIONS", "VERSION")
	for _, h := range status.Hubs {
		switch {
		case h.State == wire.HubUnreachable:
			table.Add(h.Node, h.API, h.State, h.Voter, "", "", "", "", "", "")
			continue
		case h.Leaving:
			h.State += ", leaving"
		case h.Unready:
			h.State += ", unready"
		}
		table.Add(h.Node, h.API, h.State, h.Voter, h.Term, h.Index, fmt.Sprintf("%.12s", h.StateHash), h.Services, h.Connections, cmp.Or(h.Version, "older"))
	}
	table.Print(w)
}
