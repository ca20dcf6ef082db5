package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/agent-reach/reach/internal/cli/export"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/transport/wire"
)

// exportRequests is how many definitions are fetched at once.
const exportRequests = 16

type exportOptions struct {
	services, files []string
	version, output string
	format          export.Format
}

func registryExportCommand() *cobra.Command {
	o := exportOptions{format: export.OpenAPI}
	cmd := &cobra.Command{
		Use:   "export [SERVICE]...",
		Short: "Describe services as OpenAPI, as tools for a model, or as definitions",
		Long: `Describe the services that this identity may see, or with -f those in files,
which needs no hub.

  openapi    an OpenAPI 3.1 document whose requests go through a hub
  openai     the tools of a Chat Completions request
  anthropic  the tools of a Messages request
  yaml       definitions that register accepts, of every version`,
		Example: `  reach registry export shipping --format openapi -o shipping.json
  reach registry export --format anthropic
  reach registry export -f shipping.yaml --format openai`,
	}
	cmd.Flags().StringArrayVar(&o.services, "service", nil, "in place of an argument SERVICE; repeatable")
	cmd.Flags().StringVar(&o.version, "version", "", "only this version (default: the newest)")
	cmd.Flags().Var(&o.format, "format", "openapi, openai, anthropic or yaml")
	cmd.Flags().StringArrayVarP(&o.files, "file", "f", nil, "definition `file` to describe, or - for standard input; repeatable")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "`file` to write (default: standard output)")
	return clientCommand(cmd, func(s *session, services []string) error {
		if o.format == export.YAML && wantsJSON(cmd) && o.toStdout() {
			return misuse("YAML on standard output is not JSON; leave out --json, or add --output FILE")
		}
		o.services = append(o.services, services...)
		return o.run(s)
	})
}

func (o *exportOptions) toStdout() bool { return o.output == "" || o.output == "-" }

func (o *exportOptions) run(s *session) error {
	gather := o.fromHub
	if len(o.files) > 0 {
		gather = o.fromFiles
	}
	definitions, err := gather(s)
	if err != nil {
		return err
	}
	hubs, err := creds.ParseAddresses(s.hubs)
	if err != nil {
		return err
	}
	if len(hubs) == 0 && s.client != nil {
		hubs = s.client.Hello().Hubs
	}
	text, err := o.format.Write(definitions, hubs)
	if err != nil {
		return err
	}
	if o.toStdout() {
		_, err := s.OutOrStdout().Write(text)
		return err
	}
	if err := os.WriteFile(o.output, text, 0o644); err != nil {
		return fmt.Errorf("%w; choose another --output", err)
	}
	return show(s.Command, map[string]any{"file": o.output, "definitions": len(definitions)}, func(w io.Writer) {
		say(w, "Definitions exported to %s: %d.", o.output, len(definitions))
	})
}

// choose picks from versions that are listed oldest first. Only YAML can hold several of one service.
func (o *exportOptions) choose(all []wire.ServiceQuery, source string) ([]wire.ServiceQuery, error) {
	var chosen []wire.ServiceQuery
	places := make(map[wire.ServiceQuery]int)
	for _, one := range all {
		if len(o.services) > 0 && !slices.Contains(o.services, one.Service) || o.version != "" && o.version != one.Version {
			continue
		}
		slot := one
		if o.format != export.YAML {
			slot.Version = ""
		}
		if i, taken := places[slot]; taken {
			chosen[i] = one
		} else {
			places[slot], chosen = len(chosen), append(chosen, one)
		}
	}
	for _, service := range o.services {
		if !slices.ContainsFunc(chosen, func(one wire.ServiceQuery) bool { return one.Service == service }) {
			return nil, wire.Refuse(wire.ServiceNotFound, "there is no service %q %s", strings.TrimSpace(service+" "+o.version), source)
		}
	}
	if len(chosen) == 0 && o.version != "" {
		return nil, wire.Refuse(wire.ServiceNotFound, "there is no version %q of any service %s", o.version, source)
	}
	return chosen, nil
}

func (o *exportOptions) fromHub(s *session) ([]*wire.Definition, error) {
	listed, err := listServices(s, wire.ListQuery{})
	if err != nil {
		return nil, err
	}
	warnUnreachable(s.Command, listed.Unreachable)
	all := make([]wire.ServiceQuery, len(listed.Services))
	for i, entry := range listed.Services {
		all[i].Service = entry.Service
		if o.version != "" || o.format == export.YAML { // Otherwise the hub knows best which is newest.
			all[i].Version = entry.Version
		}
	}
	chosen, err := o.choose(all, "that you may see; `reach registry list` shows those you may")
	if err != nil {
		return nil, err
	}
	definitions := make([]*wire.Definition, len(chosen))
	requests, ctx := errgroup.WithContext(s.Context())
	requests.SetLimit(exportRequests)
	for i, query := range chosen {
		requests.Go(func() error {
			var detail wire.ServiceDetail
			err := s.Request(ctx, wire.MethodGet, query, &detail)
			if err == nil {
				definitions[i] = &detail.Definition
			} else if errors.Is(err, wire.ServiceNotFound) && len(o.services) == 0 {
				return nil // It has left since it was listed.
			}
			return err
		})
	}
	if err := s.busy("Fetching definitions", requests.Wait); err != nil {
		return nil, err
	}
	if o.format == export.YAML {
		say(s.ErrOrStderr(), "Hubs keep endpoints apart from definitions, so these have no transport. Registering them leaves existing instances as they are.")
	}
	return slices.DeleteFunc(definitions, func(d *wire.Definition) bool { return d == nil }), nil
}

func (o *exportOptions) fromFiles(s *session) ([]*wire.Definition, error) {
	var all []wire.ServiceQuery
	written := make(map[wire.ServiceQuery][]*wire.Definition) // one for each endpoint
	for _, path := range o.files {
		entries, err := readDefinitionFile(s.Command, path)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			d := &entry.Definition
			if err = openapi.Reconcile(d); err == nil {
				err = registry.Check(d)
			}
			if err != nil {
				return nil, entry.Locate(err)
			}
			if d.SchemaURL != "" && o.format != export.YAML {
				say(s.ErrOrStderr(), "The schema_url of %s was not fetched. For its schemas, register it and export without -f.", d.Service)
			}
			key := wire.ServiceQuery{Service: d.Service, Version: d.Version}
			all, written[key] = append(all, key), append(written[key], d)
		}
	}
	chosen, err := o.choose(all, "in "+strings.Join(o.files, ", "))
	var definitions []*wire.Definition
	for _, key := range chosen {
		same := written[key]
		if o.format != export.YAML {
			same = same[len(same)-1:]
		}
		definitions = append(definitions, same...)
	}
	return definitions, err
}
