package cli

import (
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/transport/wire"
)

func registryRegisterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "register -f FILE",
		Short: "Register services from YAML or JSON files",
		Long: `Register the service definitions in files, each of which may hold several, in
the full form or the agent form. If one has a fault, none is registered.
A definition without a transport stays in the catalog with no instance, until
an agent connects and provides it.`,
		Example: `  reach registry register -f shipping.yaml
  reach registry register -f - <<END
  {service: shipping, transport: {type: http, base_url: "http://127.0.0.1:9000"},
   capabilities: [{name: quote}], acl: [checkout]}
END`,
		Args: cobra.ArbitraryArgs,
	}
	paths := addDefinitionFlag(cmd)
	return clientCommand(cmd, func(s *session, more []string) error {
		// Every file is checked before any is sent, so that a typing error registers nothing.
		definitions, err := readCheckedDefinitions(cmd, append(*paths, more...))
		if err != nil {
			return err
		}
		done, err := display.Busy(cmd.ErrOrStderr(), "Registering", func() ([]wire.Registration, error) { return register(s, definitions) })
		if err != nil {
			describeRegistrations(cmd.ErrOrStderr(), done)
			return err
		}
		return show(cmd, done, func(w io.Writer) { describeRegistrations(w, done) })
	})
}

func addDefinitionFlag(cmd *cobra.Command) *[]string {
	paths := cmd.Flags().StringArrayP("file", "f", nil, "definition `file`, or - for standard input; repeatable")
	require(cmd, "file")
	return paths
}

// readDefinitionFile is [definition.ReadFile] that also reads standard input.
func readDefinitionFile(cmd *cobra.Command, path string) ([]*definition.Entry, error) {
	name, data, err := readInput(cmd, path)
	if err != nil {
		return nil, err
	}
	return definition.Read(name, data, filepath.Dir(path))
}

// register stops at the first refusal, and returns what it had done by then.
func register(s *session, entries []*definition.Entry) ([]wire.Registration, error) {
	var done []wire.Registration
	for _, entry := range entries {
		registration, err := entry.Define(s.Context(), s)
		if err != nil {
			return done, err
		}
		done = append(done, registration)
	}
	return done, nil
}

func describeRegistrations(w io.Writer, registrations []wire.Registration) {
	for _, r := range registrations {
		if r.Instance == "" {
			say(w, "Registered %s %s. It has no instance until an agent provides it.", r.Service, r.Version)
		} else {
			say(w, "Registered %s %s, instance %s.", r.Service, r.Version, r.Instance)
		}
		sayNotes(w, r.Notes)
	}
}

func sayNotes(w io.Writer, notes []string) {
	for _, note := range notes {
		say(w, "  Note: %s.", note)
	}
}
