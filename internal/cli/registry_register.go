package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/transport/wire"
)

// definitionInFile keeps a definition's document, so that a refusal can name the line.
type definitionInFile struct {
	wire.Definition
	document *strictfile.Document
}

func registryRegisterCommand() *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "register -f FILE",
		Short: "Register services from YAML or JSON files",
		Long: `Register the service definitions in files, each of which may hold several.
A definition without a transport stays in the catalog with no instance, until
an agent connects and provides it.`,
		Example: `  reach registry register -f shipping.yaml
  reach registry register -f - <<END
  {service: shipping, transport: {type: http, base_url: "http://127.0.0.1:9000"},
   capabilities: [{name: quote}], acl: [checkout]}
END`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "definition `file`, or - for standard input; repeatable")
	require(cmd, "file")
	return clientCommand(cmd, func(s *session, _ []string) error {
		definitions, err := readDefinitions(cmd, paths)
		if err != nil {
			return err
		}
		if _, err := s.connect(); err != nil {
			return err // not the fault of any line
		}
		done, err := register(s, definitions)
		if err != nil {
			describeRegistrations(cmd.ErrOrStderr(), done)
			return err
		}
		return show(cmd, done, func(w io.Writer) { describeRegistrations(w, done) })
	})
}

// readDefinitions reads every file before any is sent, so that a typing error registers nothing.
func readDefinitions(cmd *cobra.Command, paths []string) ([]definitionInFile, error) {
	var definitions []definitionInFile
	for _, path := range paths {
		name, data, err := readInput(cmd, path)
		if err != nil {
			return nil, err
		}
		documents, err := strictfile.Documents(name, data)
		if err != nil {
			return nil, err
		}
		if len(documents) == 0 {
			return nil, fmt.Errorf("%s holds no definition; `reach registry register --help` shows one", name)
		}
		for _, document := range documents {
			d := definitionInFile{document: document}
			if err := document.Decode(&d.Definition); err != nil {
				return nil, err
			}
			definitions = append(definitions, d)
		}
	}
	return definitions, nil
}

// register stops at the first refusal, and returns what it had done by then.
func register(s *session, definitions []definitionInFile) ([]wire.Registration, error) {
	var done []wire.Registration
	for _, d := range definitions {
		registration, err := ask[wire.Registration](s, wire.MethodDefine, d.Definition)
		if err != nil {
			return done, d.document.Errorf(wire.Classify(err).Pointer, "%w", err)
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
	}
}
