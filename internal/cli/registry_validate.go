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
		entries, err := readCheckedDefinitions(cmd, append(*paths, more...))
		var valid []validDefinition
		for _, e := range entries {
			err = errors.Join(err, asFault(e.Locate(catalog.CheckSize(&e.Definition, wire.DefaultLimits().DefinitionBytes))))
			valid = append(valid, validDefinition{e.Service, e.Version, len(e.Capabilities)})
		}
		if err != nil {
			return err
		}
		return show(cmd, valid, func(w io.Writer) {
			for _, v := range valid {
				say(w, "%s %s is valid.", v.Service, v.Version)
			}
		})
	}
	return cmd
}

// readCheckedDefinitions returns the sound definitions in files, and the faults of all others.
func readCheckedDefinitions(cmd *cobra.Command, paths []string) (sound []*definition.Entry, faults error) {
	spelling := map[string]string{}
	for _, path := range paths {
		entries, err := readDefinitionFile(cmd, path)
		faults = errors.Join(faults, asFault(err))
		for _, e := range entries {
			err, folded := catalog.Check(&e.Definition), strings.ToLower(e.Service)
			if earlier, seen := spelling[folded]; !seen {
				spelling[folded] = e.Service
			} else if err == nil && earlier != e.Service {
				err = registry.CaseClash(e.Service, earlier)
			}
			if err == nil {
				sound = append(sound, e)
			}
			faults = errors.Join(faults, asFault(e.Locate(err)))
		}
	}
	return sound, faults
}

// asFault keeps only the text of err, since no hub refused anything and the facts of a call do not apply.
func asFault(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Error())
}
