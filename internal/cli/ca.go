package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/cli/rotate"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/provision"
)

func caCommand() *cobra.Command {
	return group("ca", "Manage the certificate authority", caRotateCommand())
}

func caRotateCommand() *cobra.Command {
	var (
		dir           string
		finish, force bool
	)
	cmd := &cobra.Command{
		Use:   "rotate --dir DIR [--finish [--force]]",
		Short: "Replace the federation's root without failing a call",
		Long: `Replace the root and each region's authority. Hubs trust both roots until --finish,
and clients move to the new one when they next connect. Run it again to see who has
not moved yet, or to resume a run that was cut short.`,
		Example: "  reach ca rotate --dir fed\n  reach ca rotate --dir fed --finish",
		Args:    arguments(0, 0),
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` that reach init wrote (default: the one that holds --creds as admin/REGION)")
	cmd.Flags().BoolVar(&finish, "finish", false, "stop trusting the old root")
	cmd.Flags().BoolVar(&force, "force", false, "finish even if identities are locked out")
	return clientCommand(cmd, func(s *session, _ []string) error {
		if force && !finish {
			return misuse("--force goes with --finish")
		}
		if dir = cmp.Or(dir, initFolderOf(cmp.Or(s.credsDir, os.Getenv("REACH_CREDS")))); dir == "" {
			return misuse("pass --dir with the folder that `reach init` wrote; it holds the root's key")
		}
		outcome, err := display.Busy(cmd.ErrOrStderr(), "Rotating", func() (rotate.Outcome, error) { return rotateCA(s, dir, finish, force) })
		if err != nil {
			return err
		}
		return show(cmd, outcome, func(w io.Writer) { describeRotation(w, outcome) })
	})
}

// initFolderOf returns D for D/admin/REGION, and otherwise nothing.
func initFolderOf(credsDir string) string {
	credsDir = filepath.Clean(credsDir)
	if dir := filepath.Dir(filepath.Dir(credsDir)); provision.AdminDir(dir, filepath.Base(credsDir)) == credsDir {
		return dir
	}
	return ""
}

func rotateCA(s *session, dir string, finish, force bool) (rotate.Outcome, error) {
	keys, err := provision.OpenRotation(dir, !finish)
	if err != nil {
		return rotate.Outcome{}, err
	}
	admins := map[string]rotate.Admin{}
	for _, region := range keys.Regions {
		admin, err := regionAdmin(s, dir, region)
		if err != nil {
			return rotate.Outcome{}, fmt.Errorf("every region must take part, but %s cannot: %w", region, err)
		}
		defer admin.close()
		admins[region] = admin
	}
	run, err := rotate.New(keys, admins)
	if err != nil {
		return rotate.Outcome{}, err
	}
	if finish {
		return run.Finish(s.Context(), force)
	}
	return run.Begin(s.Context())
}

// regionAdmin connects a region's admin to a hub at home: one that the user named, or else one in its credentials.
func regionAdmin(s *session, dir, region string) (*session, error) {
	admin := &session{Command: s.Command, credsDir: provision.AdminDir(dir, region)}
	own, err := creds.Load(admin.credsDir)
	if err != nil {
		return nil, err
	}
	named := strings.FieldsFunc(s.namedHubs(), func(r rune) bool { return r == ',' })
	for _, hubs := range append(named, strings.Join(own.Hubs(), ",")) {
		admin.hubs, admin.client = hubs, nil
		if _, err = admin.connect(); err != nil {
			continue
		}
		hello := admin.client.Hello()
		if hello.Region == region {
			return admin, nil
		}
		admin.close()
		err = fmt.Errorf("hub %s is of region %s; name one of each region with --hub", hello.Node, hello.Region)
	}
	return nil, err
}

func describeRotation(w io.Writer, outcome rotate.Outcome) {
	regions, behind := strings.Join(outcome.Regions, ", "), strings.Join(outcome.Behind, ", ")
	if outcome.Finished {
		say(w, "The old root is refused in %s. The root is now %.16s.", regions, outcome.Root)
		if behind != "" {
			say(w, "Locked out until they are issued anew: %s", behind)
		}
		return
	}
	say(w, "Both roots are trusted in %s, and credentials are issued under the new one, %.16s.", regions, outcome.Root)
	if len(outcome.SilentHubs) > 0 {
		say(w, "These hubs did not answer, and must return before the finish: %s", strings.Join(outcome.SilentHubs, ", "))
	}
	if behind != "" {
		say(w, "Still on the old root: %s", behind)
		say(w, "Each moves when it next connects. Issue anew those that are bearers or have a read-only folder.")
	}
	say(w, "To retire the old root, run this again with --finish.")
}
