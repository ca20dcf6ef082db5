package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// validDefinition is what validate says of a definition that it found no fault in.
type validDefinition struct {
	Service    string `json:"service"`
	Version    string `json:"version"`
	Operations int    `json:"operations"`
}

func registryValidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check definition files, with no hub",
		Long: `Check service definitions as a hub would, and report each one that has a fault,
with its file and line. Grants, secrets and schema_url are left to the hub.`,
		Example: `  reach registry validate -f shipping.yaml
  reach registry validate -f services/*.yaml`,
		Args: cobra.ArbitraryArgs,
	}
	paths := addDefinitionFlag(cmd)
	addJSONFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, more []string) error {
		entries, err := readCheckedDefinitions(cmd, append(*paths, more...), func(d *wire.Definition) error {
			return catalog.CheckSize(d, wire.DefaultLimits().DefinitionBytes)
		})
		if err != nil {
			return err
		}
		var valid []validDefinition
		for _, e := range entries {
			valid = append(valid, validDefinition{e.Service, e.Version, len(e.Capabilities)})
		}
		return show(cmd, valid, func(w io.Writer) {
			for _, v := range valid {
				say(w, "%s %s is valid.", v.Service, v.Version)
			}
		})
	}
	return cmd
}

// readCheckedDefinitions returns the definitions in files, or the faults of all that have one.
func readCheckedDefinitions(cmd *cobra.Command, paths []string, checks ...func(*wire.Definition) error) ([]*definition.Entry, error) {
	var all []*definition.Entry
	var faults error
	checks = append([]func(*wire.Definition) error{catalog.Check, oneSpelling{}.check}, checks...)
	for _, path := range paths {
		entries, err := readDefinitionFile(cmd, path)
		all, faults = append(all, entries...), errors.Join(faults, err)
		for _, entry := range entries {
			for _, check := range checks {
				if err := check(&entry.Definition); err != nil {
					faults = errors.Join(faults, entry.Locate(err))
					break
				}
			}
		}
	}
	if faults != nil && strings.Contains(faults.Error(), "\n") {
		return nil, errors.New(faults.Error()) // As one refusal, they would be printed on one line.
	}
	return all, faults
}

// oneSpelling holds the services seen so far, by their names in lower case.
type oneSpelling map[string]string

func (seen oneSpelling) check(d *wire.Definition) error {
	folded := strings.ToLower(d.Service)
	if earlier, taken := seen[folded]; taken && earlier != d.Service {
		return registry.CaseClash(d.Service, earlier)
	}
	seen[folded] = d.Service
	return nil
}
