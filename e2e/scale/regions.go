//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/hubconfig"
)

// counters count the IP bytes to and from the gossip ports and the QUIC ports.
const counters = `table inet scale {
	counter gossip {}
	counter links {}
	chain output {
		type filter hook output priority 0
		th dport { %[1]s } counter name gossip accept
		th sport { %[1]s } counter name gossip accept
		udp dport { %[2]s } counter name links accept
		udp sport { %[2]s } counter name links accept
	}
}`

// measureRegions looks at many regions at rest, and times a change through them.
func (s *study) measureRegions(ctx context.Context) error {
	var others []string
	for i := 1; i < s.regions; i++ {
		others = append(others, fmt.Sprint("r", i))
	}
	return s.onSite(ctx, others, func(at *site) error {
		hubs := at.Hubs()
		note := s.about("%d regions of three hubs", s.regions)
		if err := rest(ctx, settleTime); err != nil {
			return err
		}
		if err := startCounting(ctx, hubs); err != nil {
			return err
		}
		defer s.profile(ctx, at.first, "regions-rest", "profile?seconds=10")()
		spent, err := costOfRest(ctx, 10*time.Second, hubs...)
		if err != nil {
			return err
		}
		sent, err := counted(ctx)
		if err != nil {
			return err
		}
		hubSeconds := float64(len(hubs)) * spent.elapsed.Seconds()
		note("Gossip that a hub sends at rest", sent["gossip"]/hubSeconds/1e3, "kB/s", noTarget)
		note("Pings and answers that a hub sends at rest", sent["links"]/hubSeconds/1e3, "kB/s", noTarget)
		note("CPU of a hub at rest", spent.percentOfCore()/float64(len(hubs)), "% of a core", noTarget)
		resident, err := residentBytes(hubs...)
		if err != nil {
			return err
		}
		note("Resident memory of a hub", resident/1e6, "MB", noTarget)
		times, err := at.spreadTimes(ctx, others...)
		if err != nil {
			return err
		}
		note("A new service is callable through every hub, median", millis(testbed.Median(times)), "ms", noTarget)
		note("The same, at worst", millis(slices.Max(times)), "ms", 1000)
		return nil
	})
}

func startCounting(ctx context.Context, hubs []*testbed.Hub) error {
	var gossip, links []string
	port := func(p hubconfig.Port) string {
		_, number, _ := net.SplitHostPort(p.Listen) // The hub listens on it.
		return number
	}
	for _, hub := range hubs {
		config, err := hubconfig.Load(hub.Config)
		if err != nil {
			return err
		}
		gossip, links = append(gossip, port(config.Gossip)), append(links, port(config.QUIC))
	}
	_, err := nft(ctx, fmt.Sprintf(counters, strings.Join(gossip, ","), strings.Join(links, ",")), "-f", "-")
	return err
}

// counted returns the bytes of each counter.
func counted(ctx context.Context) (map[string]float64, error) {
	listing, err := nft(ctx, "", "--json", "list", "counters")
	if err != nil {
		return nil, err
	}
	var parsed struct {
		Nftables []struct {
			Counter struct {
				Name  string
				Bytes float64
			}
		}
	}
	err = json.Unmarshal([]byte(listing), &parsed, json.MatchCaseInsensitiveNames(true))
	sent := map[string]float64{}
	for _, object := range parsed.Nftables {
		sent[object.Counter.Name] = object.Counter.Bytes
	}
	return sent, err
}

func nft(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := testbed.Command("nft", args...)
	cmd.Stdin = strings.NewReader(stdin)
	output := testbed.Run(ctx, cmd)
	if output.Status != 0 {
		return "", fmt.Errorf("nft: %s", output.Stderr)
	}
	return output.Stdout, nil
}
