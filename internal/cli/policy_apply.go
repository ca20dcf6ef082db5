package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/transport/wire"
)

func policyApplyCommand() *cobra.Command {
	var (
		paths []string
		name  string
	)
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Replace the rule set named after a file",
		Long: `Put a file's rules in force in this region, in place of the set of the same name:
the file's, without folder or extension. The file is in the policy language, YAML or JSON.`,
		Example: `  reach policy apply -f shipping.policy
  reach policy apply --name shipping -f - <<END
  policy quotes { match { service shipping  policy_hint.from checkout } action { effect allow  quota 100/min } }
END`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "rule `file`, or - for standard input; repeatable")
	cmd.Flags().StringVar(&name, "name", "", "name of the rule set (default: the file's, or stdin)")
	require(cmd, "file")
	return clientCommand(cmd, func(s *session, _ []string) error {
		if name != "" && len(paths) > 1 {
			return misuse("--name names one rule set; give it one file")
		}
		files, err := readRuleFiles(cmd, paths)
		if err != nil {
			return err
		}
		if name != "" {
			files[0].Name = name
		}
		var done []wire.RuleChange
		for _, file := range files {
			change, err := ask[wire.RuleChange](s, wire.MethodPolicyApply, file)
			if err != nil {
				describeRuleChanges(cmd.ErrOrStderr(), done...)
				return err
			}
			done = append(done, change)
		}
		return show(cmd, done, func(w io.Writer) { describeRuleChanges(w, done...) })
	})
}

// readRuleFiles reads every file before any is sent, so that a typing error changes nothing.
func readRuleFiles(cmd *cobra.Command, paths []string) ([]wire.RuleFile, error) {
	var files []wire.RuleFile
	taken := map[string]string{}
	for _, path := range paths {
		_, data, err := readInput(cmd, path)
		if err != nil {
			return nil, err
		}
		if path == "-" {
			path = "stdin"
		}
		file, _, err := rulebook.Read(path, data)
		if err != nil {
			return nil, err
		}
		if earlier, clash := taken[file.Name]; clash {
			return nil, fmt.Errorf("%s and %s would both be the rule set %s; rename one", earlier, path, file.Name)
		}
		taken[file.Name], files = path, append(files, file)
	}
	return files, nil
}
