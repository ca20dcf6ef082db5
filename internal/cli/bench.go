package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// These keep a mistyped flag from exhausting the machine that runs the command.
const (
	mostBenchConnections = 1000
	mostBenchCalls       = 100_000
	mostBenchBytes       = 256 << 20
)

// benchTraffic is what bench sends.
type benchTraffic struct {
	Connections  int `json:"connections"`
	InFlight     int `json:"in_flight"`
	PayloadBytes int `json:"payload_bytes"`
	Rate         int `json:"rate,omitzero"`
}

type benchReport struct {
	Traffic benchTraffic `json:"traffic"`
	load.Result
}

// bench is one run of the command.
type bench struct {
	*session
	traffic  benchTraffic
	duration time.Duration
	// call lacks only its payload.
	call     wire.Call
	payloads func() load.Source
	// echoes says that the target is the command's own service.
	echoes bool
	others []*session
}

func benchCommand() *cobra.Command {
	b := &bench{duration: 5 * time.Second}
	cmd := &cobra.Command{
		Use:   "bench [SERVICE OPERATION [JSON | @FILE | -]]",
		Short: "Measure calls per second and latency",
		Long: `Bench calls a temporary echo service, which it provides itself, lets no one else call, and removes
afterwards. Given a service and an operation, it calls that instead: every call really runs.
Calls are decided and audited like any other. Bench fails if any call does.`,
		Example: `  reach bench
  reach bench --payload-bytes 65536 --in-flight 4
  reach bench shipping quote '{"kg": 2}' --rate 200 --duration 30s`,
		Args: arguments(0, 3),
	}
	flags := cmd.Flags()
	flags.IntVar(&b.traffic.Connections, "connections", 0, "connections that call (default: 8, or 1 for a named service)")
	flags.IntVar(&b.traffic.InFlight, "in-flight", 0, "most calls under way on each connection (default: 32, or 8 for a named service)")
	flags.IntVar(&b.traffic.PayloadBytes, "payload-bytes", 0, "size of the echo service's payloads (default: 200)")
	flags.IntVar(&b.traffic.Rate, "rate", 0, "calls to start each second, in all (default: as many as are answered)")
	flags.Var((*durationFlag)(&b.duration), "duration", "how long to start calls for")
	return orFlags(clientCommand(cmd, func(s *session, args []string) error {
		b.session = s
		if err := b.aim(args); err != nil {
			return err
		}
		return b.run()
	}), "service", "op")
}

// aim settles what to call, and with how much.
func (b *bench) aim(args []string) error {
	t := &b.traffic
	for _, name := range []string{"connections", "in-flight", "payload-bytes", "rate"} {
		if value, _ := b.Flags().GetInt(name); b.Flags().Changed(name) && value < 1 {
			return misuse("--%s must be at least 1", name)
		}
	}
	switch {
	case len(args) == 0:
		b.echoes = true
		t.Connections, t.InFlight, t.PayloadBytes = cmp.Or(t.Connections, 8), cmp.Or(t.InFlight, 32), cmp.Or(t.PayloadBytes, 200)
	case len(args) == 1 || isPayload(args[1]):
		return misuse("name the operation after the service, as in: reach bench shipping quote")
	case t.PayloadBytes > 0:
		return misuse("--payload-bytes is for the echo service; give a named service its payload as JSON or @FILE")
	default:
		payload, err := readPayload(b.Command, setTarget(&b.call, args))
		if err != nil {
			return err
		}
		t.Connections, t.InFlight, t.PayloadBytes, b.payloads = cmp.Or(t.Connections, 1), cmp.Or(t.InFlight, 8), len(payload), load.Fixed(payload)
	}
	switch {
	case t.Connections > mostBenchConnections || t.InFlight > mostBenchCalls/t.Connections || t.PayloadBytes > mostBenchBytes/(t.Connections*t.InFlight):
		return misuse("one run has at most %d connections, and %d calls and %d MiB in flight; lower --connections or --in-flight",
			mostBenchConnections, mostBenchCalls, mostBenchBytes>>20)
	case b.echoes && t.PayloadBytes < load.MinDocumentBytes:
		return misuse("--payload-bytes must be at least %d", load.MinDocumentBytes)
	case b.echoes:
		b.payloads = load.Numbered(load.Document(t.PayloadBytes))
	}
	return nil
}

// run ends early at a first interrupt, and still reports and tidies up.
func (b *bench) run() (err error) {
	ctx, tidying, release := interrupts(b.Context())
	defer release()
	defer func() {
		for _, other := range b.others {
			other.close()
		}
		if b.echoes && b.call.Service != "" {
			err = b.removeEcho(tidying, err)
		}
	}()
	if b.echoes {
		if err := b.provideEcho(ctx); err != nil {
			return err
		}
	}
	plan := load.Plan{InFlight: b.traffic.InFlight, Payloads: b.payloads, Duration: b.duration, Rate: float64(b.traffic.Rate)}
	for range b.traffic.Connections {
		client, err := b.connectAgain(ctx)
		if err != nil {
			return err
		}
		plan.Connections = append(plan.Connections, b.caller(client))
	}
	// What cannot work at all fails once, not thousands of times.
	if err := plan.Connections[0](ctx, b.payloads()()); err != nil {
		return err
	}
	result, _ := display.Busy(b.ErrOrStderr(), "Calling for "+b.duration.String(), func() (load.Result, error) { return load.Run(ctx, plan), nil })
	report := benchReport{b.traffic, result}
	return showVerdict(b.Command, report, report.describe, report.verdict())
}

// connectAgain opens one more connection, which lasts for the run.
func (b *bench) connectAgain(ctx context.Context) (*reach.Client, error) {
	if ctx.Err() != nil {
		return nil, errors.New("interrupted while connecting")
	}
	other := &session{Command: b.Command, credsDir: b.credsDir, hubs: b.hubs}
	b.others = append(b.others, other)
	return other.connect()
}

func (b *bench) caller(client *reach.Client) load.Call {
	return func(ctx context.Context, payload []byte) error {
		call := b.call
		call.Payload = payload
		reply, err := client.Handle(ctx, &call)
		if err != nil || !b.echoes {
			return err
		}
		return load.Echoed(payload, reply.Response)
	}
}

func (r benchReport) describe(w io.Writer) {
	latency := func(ms float64) string { return display.Milliseconds(time.Duration(ms * float64(time.Millisecond))) }
	table := display.NewTable("CONNECTIONS", "IN FLIGHT", "PAYLOAD", "CALLS", "FAILED", "CALLS/S", "P50", "P99")
	table.Add(r.Traffic.Connections, r.Traffic.InFlight, fmt.Sprint(r.Traffic.PayloadBytes, " B"),
		r.Calls, r.failed(), fmt.Sprintf("%.0f", r.CallsPerSecond), latency(r.P50MS), latency(r.P99MS))
	table.Print(w)
	if len(r.Errors) == 0 {
		return
	}
	fmt.Fprintln(w)
	table = display.NewTable("REASON", "CALLS", "FIRST ERROR")
	for _, reason := range slices.Sorted(maps.Keys(r.Errors)) {
		table.Add(reason, r.Errors[reason].Count, r.Errors[reason].First)
	}
	table.Print(w)
}

func (r benchReport) failed() (calls int) {
	for _, like := range r.Errors {
		calls += like.Count
	}
	return calls
}

func (r benchReport) verdict() error {
	if r.failed() == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d calls failed; if the load is the cause, lower --rate or --in-flight", r.failed(), r.failed()+r.Calls)
}
