//go:build outside && linux

package deploy

import (
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/hubconfig"
)

const releaseScript = repository + "/deploy/release.sh"

// unpackRelease builds this machine's archive, checks it, and returns the folder that it holds.
func unpackRelease(t *testing.T) string {
	tool(t, "shellcheck", releaseScript)
	dist := scratch(t)
	build := testbed.Command(releaseScript, stamp, "linux/"+runtime.GOARCH)
	build.Env = append(build.Env, "DIST="+dist)
	output(t, build)
	name := "reach_" + stamp[1:] + "_linux_" + runtime.GOARCH
	verify := testbed.Command("sha256sum", documented(t, "sha256sum")[1:]...)
	verify.Dir = filepath.Join(dist, stamp)
	wantText(t, output(t, verify), name+".tar.gz: OK")
	tool(t, "tar", "-C", dist, "-xf", filepath.Join(verify.Dir, name+".tar.gz"))
	return filepath.Join(dist, name)
}

// unit is a systemd service's settings.
type unit map[string]string

// loadUnit has systemd's own tool judge a unit, with the programs where the unit expects them.
func loadUnit(t *testing.T, release, name string) unit {
	path := filepath.Join(release, "systemd", name)
	const judge = `mount --bind "$1" /usr/local/bin && systemd-analyze verify "$2" 2>&1 && systemd-analyze security --offline=true --threshold=20 "$2" >&2`
	if findings := tool(t, "unshare", "--mount", "sh", "-c", judge, "sh", release, path); strings.Contains(findings, name) {
		t.Errorf("systemd-analyze verify says:\n%s", findings)
	}
	u := unit{}
	for line := range strings.Lines(readFile(t, path)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		u[key] = value
	}
	return u
}

// sandbox is what the unit's User, ProtectSystem, StateDirectory and ReadOnlyPaths make of a machine.
func (u unit) sandbox(t *testing.T, root string, on *host) *container {
	account := lookUp(t, root, u["User"])
	system := image{root: root, dir: "/"}
	system.uid, _ = strconv.Atoi(account.Uid) // Zero is refused.
	system.gid, _ = strconv.Atoi(account.Gid)
	state := "/var/lib/" + u["StateDirectory"]
	tool(t, "chown", "-R", account.Uid+":"+account.Gid, root+state)
	mounts := []mount{{source: root + state, target: state}}
	for path := range strings.FieldsSeq(u["ReadOnlyPaths"]) {
		mounts = append(mounts, mount{root + path, path, true})
	}
	return newContainer(t, u["Description"], system, on, mounts...)
}

func lookUp(t *testing.T, root, name string) user.User {
	for line := range strings.Lines(readFile(t, root, "etc/passwd")) {
		if fields := strings.Split(line, ":"); fields[0] == name {
			return user.User{Uid: fields[2], Gid: fields[3]}
		}
	}
	t.Fatalf("sysusers.conf makes no user %q", name)
	return user.User{}
}

func TestOutsideReleaseUnderSystemd(t *testing.T) {
	t.Parallel()
	buildImage(t, lastStage) // Its flags are the release's, so two builds at once would do the same work twice.
	release, root, fed := unpackRelease(t), scratch(t), scratch(t)
	reach := filepath.Join(release, "reach")
	wantText(t, tool(t, reach, "version")+tool(t, reach+"let", "version"), "reach "+stamp, "reachlet "+stamp)
	hubUnit, reachletUnit := loadUnit(t, release, "reach-hub.service"), loadUnit(t, release, "reachlet.service")

	machine := newNetwork(t, 7, "").addHost()
	tool(t, reach, "init", "--dir", fed, "--region", "us="+machine.address.String())
	tool(t, "install", "-D", "-t", root+"/usr/local/bin", reach, reach+"let")
	tool(t, "install", "-D", "-m", "644", "-t", root+"/etc/reachlet", release+"/systemd/reach.yaml")
	tool(t, "systemd-sysusers", "--root", root, release+"/systemd/sysusers.conf")
	tool(t, "mkdir", "-p", root+"/var/lib")
	tool(t, "cp", "-r", fed+"/us-1", root+"/var/lib/reach")

	hub := hubUnit.sandbox(t, root, machine)
	hubProcess := hub.start(strings.Fields(hubUnit["ExecStart"])...)
	hub.await("/usr/local/bin/reach", "probe")
	tool(t, reach, "auth", "issue", "stock", "--out", root+"/var/lib/reachlet/creds", "--creds", fed+"/admin/us")
	reachlet := reachletUnit.sandbox(t, root, machine)
	reachletProcess := reachlet.start(strings.Fields(reachletUnit["ExecStart"])...)
	ready := []string{"/usr/local/bin/reach", "probe", "http://127.0.0.1:7070/readyz"}
	reachlet.await(ready...)
	wantText(t, reachletUnit["ExecReload"], "-HUP")
	check(t, reachletProcess.cmd.Process.Signal(syscall.SIGHUP))
	reachlet.await(ready...)
	reachletProcess.stop()
	hubProcess.stop()

	config, err := hubconfig.Load(fed + "/us-1/hub.yaml")
	check(t, err)
	for _, u := range []unit{hubUnit, reachletUnit} {
		if grace, _ := time.ParseDuration(strings.ReplaceAll(u["TimeoutStopSec"], "min ", "m")); grace <= config.DrainTimeout {
			t.Errorf("%s is killed after %s, before its drain of %s has ended", u["Description"], grace, config.DrainTimeout)
		}
	}
}
