package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	hubReadiness = "http://127.0.0.1:9090/readyz"
	probeTimeout = 3 * time.Second
	probeBytes   = 1024
)

func probeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "probe [URL]",
		Short: "Succeed if a hub or reachlet on this machine is ready",
		Long: `Fetch a URL, and fail unless it answers 200 within three seconds. This is the health
check of an image that has no shell. The default is ` + hubReadiness + ".",
		Example: `  reach probe
  reach probe http://127.0.0.1:7070/readyz`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			url := append(args, hubReadiness)[0]
			if !strings.HasPrefix(url, "http://") {
				return misuse("%q is not a plain HTTP URL, such as %s", url, hubReadiness)
			}
			if err := probe(cmd.Context(), url); err != nil {
				return err
			}
			return show(cmd, map[string]any{"ok": true}, func(w io.Writer) { say(w, "ok") })
		},
	}
	addJSONFlag(cmd)
	return cmd
}

func probe(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// A bare transport uses no proxy and follows no redirect.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("%s does not answer: %w; check that the program runs and listens there", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, probeBytes)) // The status is the verdict.
	return fmt.Errorf("%s answers %d: %q", url, response.StatusCode, strings.TrimSpace(string(reason)))
}
