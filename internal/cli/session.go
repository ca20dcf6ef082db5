package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/doctor"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	connectTimeout = 10 * time.Second
	requestTimeout = time.Minute
)

// session is one run of a client command. It connects on first use, so that
// bad input is reported without a hub.
type session struct {
	*cobra.Command
	credsDir, hubs string
	client         *reach.Client
}

// clientCommand gives cmd the flags that all client commands share, and makes run its action.
func clientCommand(cmd *cobra.Command, run func(s *session, args []string) error) *cobra.Command {
	s := &session{Command: cmd}
	cmd.Flags().StringVar(&s.credsDir, "creds", "", "credentials `folder` (default: REACH_CREDS, else the identity of reach dev)")
	cmd.Flags().StringVar(&s.hubs, "hub", "", "hub `addresses`, comma-separated (default: REACH_HUB_ADDR, else those in the credentials)")
	addJSONFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		defer s.close()
		return run(s, args)
	}
	return cmd
}

func (s *session) connect() (*reach.Client, error) {
	if s.client != nil {
		return s.client, nil
	}
	options := reach.Options{Creds: s.credsDir, Logger: slog.New(slog.DiscardHandler)}
	if s.hubs != "" {
		options.Hubs = []string{s.hubs}
	}
	ctx, cancel := context.WithTimeout(s.Context(), connectTimeout)
	defer cancel()
	var err error
	s.client, err = reach.Connect(ctx, options)
	if errors.Is(err, wire.NoAvailableAgent) && s.meansDev() {
		err = wire.Refuse(wire.NoAvailableAgent, "no hub of `reach dev` answers; start it, or pass --creds for another federation")
	}
	return s.client, err
}

// meansDev reports whether the hubs to use are those of reach dev.
func (s *session) meansDev() bool {
	credentials, err := creds.Find(s.credsDir)
	return err == nil && s.namedHubs() == "" && doctor.OfDev(credentials.Dir())
}

// namedHubs returns the addresses that the user gave, comma-separated.
func (s *session) namedHubs() string { return cmp.Or(s.hubs, os.Getenv("REACH_HUB_ADDR")) }

// Request asks a hub to run one method other than a call.
func (s *session) Request(ctx context.Context, method string, params, result any) error {
	client, err := s.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return client.Request(ctx, method, params, result)
}

// busy is [display.Busy] for work without a result.
func (s *session) busy(label string, work func() error) error {
	_, err := display.Busy(s.ErrOrStderr(), label, func() (any, error) { return nil, work() })
	return err
}

func (s *session) close() {
	if s.client != nil {
		s.client.Close()
	}
}

// ask is [session.Request] with the result returned.
func ask[Result any](s *session, method string, params any) (Result, error) {
	var result Result
	err := s.Request(s.Context(), method, params, &result)
	return result, err
}
