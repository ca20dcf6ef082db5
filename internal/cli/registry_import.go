package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/cli/export"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/transport/wire"
)

type importOptions struct {
	openapi.Options
	dryRun bool
	output string
}

// importReport is what import says of a service that it registered or wrote to a file.
type importReport struct {
	wire.Registration
	Operations int               `json:"operations"`
	Filtered   int               `json:"filtered"`
	LeftOut    []openapi.LeftOut `json:"left_out"`
	Notes      []string          `json:"notes"`
}

func registryImportCommand() *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "import --service NAME --base-url URL FILE|URL",
		Short: "Register an HTTP service from its OpenAPI document",
		Long: `Register the operations of an OpenAPI 2.0, 3.0 or 3.1 document, in JSON or YAML,
and list those that must be left out. Calls go to --base-url: the document's
servers are never contacted, and a $ref never reads another file.`,
		Example: `  reach registry import --service pets --base-url https://pets.internal/v3 --secret-id pets-key --acl checkout pets.yaml
  reach registry import --service pets --base-url https://pets.internal/v3 --tag store --dry-run pets.yaml
  reach registry import --service pets --base-url https://pets.internal/v3 --dry-run -o pets-service.yaml https://pets.internal/openapi.json`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Service, "service", "", "`name` of the service")
	flags.StringVar(&o.BaseURL, "base-url", "", "`URL` that the document's paths follow, in place of its servers")
	flags.StringVar(&o.Version, "version", registry.DefaultVersion, "version of the service")
	flags.StringSliceVar(&o.ACL, "acl", nil, "the only `callers` that may call; repeatable (default: as the rules say)")
	flags.StringArrayVar(&o.Tags, "tag", nil, "only operations with a tag that matches this `pattern`; repeatable")
	flags.StringArrayVar(&o.Paths, "path", nil, "only paths that match this `pattern`, such as '/orders*'; repeatable")
	flags.StringSliceVar(&o.Methods, "method", nil, "only these HTTP `methods`; repeatable")
	flags.StringVar(&o.SecretID, "secret-id", "", "`secret` to send as the document's security scheme says")
	flags.StringVar(&o.Scheme, "security", "", "security `scheme` of that secret (default: the one that most operations accept)")
	flags.StringVar(&o.ClientID, "client-id", "", "OAuth2 `client` whose secret it is")
	flags.StringVar(&o.TokenURL, "token-url", "", "`URL` at which that client gets tokens (default: the scheme's)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "register nothing and need no hub; with --json, print the definition")
	flags.StringVarP(&o.output, "output", "o", "", "with --dry-run, `file` to write the definition to, or - for standard output")
	require(cmd, "service")
	require(cmd, "base-url")
	return clientCommand(cmd, func(s *session, args []string) error {
		switch {
		case o.output != "" && !o.dryRun:
			return misuse("--output goes with --dry-run; add it")
		case o.SecretID == "" && o.Scheme+o.ClientID != "":
			return misuse("--security and --client-id describe a secret; name it with --secret-id")
		case o.ClientID == "" && o.TokenURL != "":
			return misuse("--token-url goes with --client-id; add it")
		}
		return o.run(s, args[0])
	})
}

func (o *importOptions) run(s *session, source string) error {
	name, document, err := readOpenAPI(s.Command, source)
	if err != nil {
		return err
	}
	limits := wire.DefaultLimits()
	if !o.dryRun {
		hello, err := ask[wire.Hello](s, wire.MethodHello, nil)
		if err != nil {
			return err
		}
		limits = hello.Limits
	}
	o.DefinitionBytes = limits.DefinitionBytes
	imported, err := openapi.Import(document, o.Options)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	d := imported.Definition
	report := importReport{wire.Registration{Service: d.Service, Version: d.Version}, len(d.Capabilities), imported.Filtered, imported.LeftOut, imported.Notes}
	if report.Operations == 0 {
		report.describeGaps(s.ErrOrStderr())
		return errors.New("no operation could be imported; correct the document")
	}
	if o.dryRun {
		return o.rehearse(s, d, report)
	}
	encoded, err := json.Marshal(d, json.Deterministic(true))
	if err != nil {
		return err
	}
	report.Registration, err = display.Busy(s.ErrOrStderr(), "Registering", func() (wire.Registration, error) {
		return wire.SendDefinition(s.Context(), s, limits, wire.MethodDefine, encoded)
	})
	if err != nil {
		return err
	}
	return show(s.Command, report, func(w io.Writer) {
		report.describe(w, "Imported")
		describeRegistrations(w, []wire.Registration{report.Registration})
	})
}

// rehearse checks the definition as a hub would, and shows or saves it.
func (o *importOptions) rehearse(s *session, d *wire.Definition, report importReport) error {
	if err := errors.Join(catalog.Check(d), catalog.CheckSize(d, o.DefinitionBytes)); err != nil {
		return err
	}
	switch {
	case o.output == "" && !wantsJSON(s.Command):
		return show(s.Command, report, func(w io.Writer) {
			for _, c := range d.Capabilities {
				say(w, "%-7s %s  %s", c.HTTP.Method, c.HTTP.Path, c.Name)
			}
			report.describe(w, "Would import")
		})
	case wantsJSON(s.Command) && (o.output == "" || o.output == "-"):
		report.describe(s.ErrOrStderr(), "Would import")
		return show(s.Command, d, nil)
	}
	text, err := definitionText(d, o.output)
	if err != nil {
		return err
	}
	if o.output == "-" {
		report.describe(s.ErrOrStderr(), "Would import")
		_, err := s.OutOrStdout().Write(text)
		return err
	}
	if err := os.WriteFile(o.output, text, 0o644); err != nil {
		return fmt.Errorf("%w; choose another --output", err)
	}
	return show(s.Command, report, func(w io.Writer) {
		report.describe(w, "Would import")
		say(w, "The definition is in %s, for `reach registry register -f` or `reach apply`.", o.output)
	})
}

func definitionText(d *wire.Definition, path string) ([]byte, error) {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return json.Marshal(d, json.Deterministic(true), jsontext.WithIndent("  "))
	}
	return export.YAML.Write([]*wire.Definition{d}, nil)
}

func (r importReport) describe(w io.Writer, verb string) {
	r.describeGaps(w)
	filtered := ""
	if r.Filtered > 0 {
		filtered = fmt.Sprintf(" The filters passed over %d more.", r.Filtered)
	}
	say(w, "%s %d of %d operations.%s", verb, r.Operations, r.Operations+len(r.LeftOut), filtered)
}

func (r importReport) describeGaps(w io.Writer) {
	for _, op := range r.LeftOut {
		say(w, "Left out %s (%s): %s", strings.TrimSpace(op.Method+" "+op.Path), op.Name, op.Reason)
	}
	for _, note := range r.Notes {
		say(w, "Note: %s", note)
	}
}
