package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func pingCommand() *cobra.Command {
	var query wire.ServiceQuery
	cmd := &cobra.Command{
		Use:   "ping SERVICE",
		Short: "Test each leg of the way to each instance of a service",
		Long: "Ping times each leg from here to every instance of a service, in all regions, and runs no operation.\n" +
			"It names the leg that fails, and then exits with a failure.",
		Example: "  reach ping shipping\n  reach ping shipping --region eu --json",
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&query.Version, "version", "", "test only this `version`")
	cmd.Flags().StringVar(&query.Region, "region", "", "test only this `region`")
	return clientCommand(cmd, func(s *session, args []string) error {
		query.Service = args[0]
		client, err := pingHub(s)
		if err != nil {
			return fmt.Errorf("the leg from the client to the hub failed: %w", err)
		}
		report, err := ask[wire.PingReport](s, wire.MethodPing, query)
		if err != nil {
			return err
		}
		report.Client = &client
		if err := show(cmd, report, func(w io.Writer) { describePing(w, report) }); err != nil {
			return err
		}
		return pingVerdict(cmd, report)
	})
}

func pingHub(s *session) (wire.Leg, error) {
	if _, err := s.connect(); err != nil {
		return wire.Leg{}, err
	}
	started := time.Now()
	hello, err := ask[wire.Hello](s, wire.MethodHello, nil)
	return wire.NewLeg(wire.LegHub, "client", hello.Node, time.Since(started), nil), err
}

func describePing(w io.Writer, report wire.PingReport) {
	table := display.NewTable("REGION", "INSTANCE", "STATE", "LEG", "FROM", "TO", "TIME", "RESULT")
	add := func(region string, instance wire.InstancePing, leg wire.Leg) {
		result := "ok"
		if leg.Error != "" {
			result = "FAILED: " + leg.Error
		}
		if instance.Endpoint != "" {
			leg.To = instance.Endpoint
		}
		table.Add(region, instance.ID, instance.State, leg.Kind, leg.From, leg.To, display.Milliseconds(time.Duration(leg.MS*float64(time.Millisecond))), result)
	}
	add("", wire.InstancePing{}, *report.Client)
	for _, region := range report.Regions {
		if region.Link != nil {
			add(region.Region, wire.InstancePing{}, *region.Link)
		}
		for _, instance := range region.Instances {
			for _, leg := range instance.Legs {
				add(region.Region, instance, leg)
			}
		}
	}
	table.Print(w)
}

// pingVerdict is the command's failure, if any.
func pingVerdict(cmd *cobra.Command, report wire.PingReport) error {
	if report.OK {
		return nil
	}
	// The report is the one JSON document that the command prints.
	if err := cmd.Flags().Set("json", "false"); err != nil {
		return err
	}
	failed, _ := report.Failures()
	if failed == nil {
		return fmt.Errorf("%s has no instance; start its agent, or register an endpoint", display.Escape(report.Service))
	}
	leg, more := failed[0], ""
	if len(failed) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(failed)-1)
	}
	return fmt.Errorf("the %s leg from %s to %s failed%s: %s", leg.Kind, leg.From, leg.To, more, display.Escape(leg.Error))
}
