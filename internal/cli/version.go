package cli

import (
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/version"
)

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentBuild() build {
	return build{Version: version.Current(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version",
		Example: "  reach version --json",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			b := currentBuild()
			return show(cmd, b, func(w io.Writer) { say(w, "reach %s %s %s", b.Version, b.Go, b.Platform) })
		},
	}
	addJSONFlag(cmd)
	return cmd
}
