package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/router/adapter"
	"github.com/agent-reach/reach/transport/wire"
)

// adaptTrial is one direction of a call as a hub shapes it. Schemas describe
// the callers' side, so one is checked before a request's rule and after a response's.
type adaptTrial struct {
	rule     *wire.Transform
	schema   jsontext.Value
	response bool
}

func registryAdaptCommand() *cobra.Command {
	var file, operation, program, fields string
	var trial adaptTrial
	cmd := &cobra.Command{
		Use:   "adapt (-f FILE [--op OPERATION] | --jq PROGRAM | --fields MAP) [JSON | @FILE | -]",
		Short: "Try an adapter on a sample, without a hub",
		Long: `Print what the provider would receive for a sample payload, or with --response what the
caller would receive for a sample answer. With -f, the operation's schemas are checked too.
The sample is read from standard input if none is given.`,
		Example: `  reach registry adapt -f orders.yaml --op lookup '{"order_id": 7}'
  reach registry adapt -f orders.yaml --op lookup --response @answer.json
  reach registry adapt --fields order_id=orderId,customer.id=customer '{"order_id": 7}'
  reach registry adapt --jq '{id: (.id | ltrimstr("c_") | tonumber)}' '{"id": "c_42"}'`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch rules := slices.DeleteFunc([]string{file, program, fields}, func(flag string) bool { return flag == "" }); {
			case len(rules) != 1:
				err = misuse("give one of -f, --jq and --fields")
			case file != "":
				err = trial.load(file, operation)
			case operation != "" || trial.response:
				err = misuse("--op and --response choose a rule in a definition; give it with -f, or leave them out")
			default:
				trial.rule, err = ruleFromFlags(program, fields)
			}
			if err != nil {
				return err
			}
			transform, err := adapter.Compile(trial.rule)
			if err != nil {
				return err
			}
			sample, err := readPayload(cmd, append(args, "-")[0])
			if err != nil {
				return err
			}
			result, err := trial.run(cmd.Context(), transform, sample)
			if err != nil {
				return err
			}
			if transform == nil {
				say(cmd.ErrOrStderr(), "There is no rule for this direction, so the sample passes as it is.")
			}
			return show(cmd, result, func(w io.Writer) { fmt.Fprintf(w, "%s\n", result) })
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&file, "file", "f", "", "definition `file`, YAML or JSON")
	flags.StringVar(&operation, "op", "", "operation, shared id or SERVICE.OPERATION (default: the only one)")
	flags.BoolVar(&trial.response, "response", false, "the sample is the provider's answer")
	flags.StringVar(&program, "jq", "", "a jq program to try")
	flags.StringVar(&fields, "fields", "", "a field map to try, as FROM=TO,FROM=TO or a JSON object")
	addJSONFlag(cmd)
	return cmd
}

func ruleFromFlags(program, fields string) (*wire.Transform, error) {
	rule := &wire.Transform{JQ: program, Fields: map[string]string{}}
	if program != "" || json.Unmarshal([]byte(fields), &rule.Fields) == nil {
		return rule, nil
	}
	for move := range strings.SplitSeq(fields, ",") {
		from, to, ok := strings.Cut(move, "=")
		if from = strings.TrimSpace(from); !ok || rule.Fields[from] != "" {
			return nil, fmt.Errorf("--fields cannot use %q; name each field once, as in order_id=orderId,a.b=c", move)
		}
		rule.Fields[from] = strings.TrimSpace(to)
	}
	return rule, nil
}

// load takes the rule and the schema of the one operation in a file that answers to name.
func (t *adaptTrial) load(file, name string) error {
	entries, err := definition.ReadFile(file)
	if err != nil {
		return err
	}
	var all, matches []string
	for _, entry := range entries {
		if err := catalog.Check(&entry.Definition); err != nil {
			return entry.Locate(err)
		}
		for _, operation := range entry.Capabilities {
			full := entry.Service + "." + operation.Name
			all = append(all, full)
			if !slices.ContainsFunc([]string{"", operation.Name, full, operation.SharedID}, func(known string) bool { return strings.EqualFold(known, name) }) {
				continue
			}
			matches = append(matches, full)
			request, response := entry.Transforms(&operation)
			if t.rule, t.schema = request, operation.Schema; t.response {
				t.rule, t.schema = response, operation.OutputSchema
			}
		}
	}
	switch len(matches) {
	case 0:
		return fmt.Errorf("%s has no operation %q; it has: %.500s", file, name, cmp.Or(strings.Join(all, ", "), "none written out"))
	case 1:
		return nil
	}
	return fmt.Errorf("%s has several such operations; choose with --op from: %.500s", file, strings.Join(matches, ", "))
}

func (t *adaptTrial) run(ctx context.Context, transform *adapter.Transform, sample jsontext.Value) (jsontext.Value, error) {
	expected, err := schema.Compile(t.schema)
	if err != nil {
		return nil, err
	}
	if !t.response {
		if v := expected.Validate(sample); v != nil {
			return nil, fmt.Errorf("the payload does not fit the schema: %s", v)
		}
	}
	result, err := transform.Apply(ctx, sample, wire.DefaultLimits())
	if err != nil {
		return nil, fmt.Errorf("the adapter refuses the sample: %w", err)
	}
	if t.response {
		if v := expected.Validate(result); v != nil {
			return nil, fmt.Errorf("the response does not fit output_schema: %s\nThe caller's shape was: %.2000s", v, result)
		}
	}
	return result, nil
}
