//go:build linux && outside

package faults

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
)

// logOnDisk sends a hub's log to the disk that will hang.
func logOnDisk(h *testbed.Hub) error {
	h.Launcher = append(h.Launcher, "sh", "-c", `exec "$@" 2>>"$0"`, filepath.Join(filepath.Dir(h.Config), "data", "hub.log"))
	return nil
}

// traffic calls a service without pause through each client, and fails the test if any call fails.
func (r *rig) traffic(service string, clients ...*reach.Client) (calls *atomic.Int64) {
	calls = new(atomic.Int64)
	for _, client := range clients {
		r.repeat(func(ctx context.Context) {
			if err := call(ctx, client, service); err != nil && ctx.Err() == nil {
				r.t.Errorf("calling %s through %s: %v", service, client.Hello().Node, err)
				<-ctx.Done()
			}
			calls.Add(1)
			time.Sleep(5 * time.Millisecond) // The pace leaves the hubs of a small machine some CPU.
		})
	}
	return calls
}

// exits waits until a hub has closed its ports and exited. The kernel keeps the threads that are caught in the disk.
func (r *rig) exits(hub *testbed.Hub) {
	r.t.Helper()
	r.eventually(hub.Node+" has exited", func() bool {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", hub.PID()))
		r.check(err)
		return !slices.ContainsFunc(threads, func(thread string) bool {
			status, _ := os.ReadFile(thread) // It may have just ended.
			return strings.Contains(string(status), "(sleeping)") || strings.Contains(string(status), "(running)")
		})
	})
	for _, address := range []string{hub.Metrics, hub.API} {
		if _, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
			r.t.Errorf("connecting to %s gave %v", address, err)
		}
	}
}

// rejoins starts a hub that has exited with an error.
func (r *rig) rejoins(hub *testbed.Hub) {
	r.t.Helper()
	r.eventually(hub.Node+" is gone", func() bool { return syscall.Kill(hub.PID(), 0) != nil })
	if err := hub.Kill(); err == nil || !strings.Contains(err.Error(), "exit status 1") {
		r.t.Errorf("%s ended with %v", hub.Node, err)
	}
	r.check(r.Restart(r.t.Context(), hub))
	r.agree()
}

func TestOutsideLeaderWithAHungDiskExits(t *testing.T) {
	options := oneRegion()
	options.Prepare = logOnDisk
	r := start(t, lab.Options{Options: options, Disks: true})
	leader, followers := r.roles()
	r.provide(followers[0], "steady")
	orphan := r.provide(leader, "orphan")
	admin, clients := r.admin(followers[1]), r.callers(followers...)
	calls := r.traffic("steady", clients...)

	thaw := r.harm(r.HangDisk(leader))
	before := calls.Load()
	r.until("another hub leads", func(ctx context.Context) error { return define(ctx, admin, "after") })
	if calls.Load() < before+20 {
		t.Errorf("only %d calls were made while the write waited", calls.Load()-before)
	}
	r.exits(leader)
	r.eventually("its agent has moved", func() bool { return orphan.Hello().Node != leader.Node })
	r.becomesCallable("orphan", clients...)
	thaw()
	r.rejoins(leader)
}

func TestOutsideHubWithAHungDiskExitsThoughNothingIsRegistered(t *testing.T) {
	r := start(t, lab.Options{Options: oneRegion(), Disks: true})
	leader, followers := r.roles()
	victim := followers[0]
	r.provide(leader, "steady")
	r.traffic("steady", r.callers(followers[1])...)
	client := r.connect(r.caller, victim)

	thaw := r.harm(r.HangDisk(victim))
	r.staysCallable("steady", client) // Only the audit log meets the disk.
	r.exits(victim)
	r.becomesCallable("steady", client)
	if !strings.Contains(victim.Log(), "the audit log has hung") {
		t.Error("the hub did not say why it exited")
	}
	thaw()
	r.rejoins(victim)
}

func TestOutsideFullDisksRefuseCallsAndRecover(t *testing.T) {
	r := start(t, lab.Options{Disks: true})
	ctx, us := t.Context(), r.Hubs("us")
	r.provide(us[0], "steady")
	r.check(r.WaitForService(ctx, r.caller, "steady"))
	local, abroad := r.callers(us...), r.connect(r.caller, r.Hub("eu-1"))
	overloaded := func(client *reach.Client) {
		t.Helper()
		r.eventually("calls are overloaded", func() bool {
			err := call(ctx, client, "steady")
			return errors.Is(err, reach.Overloaded) && strings.Contains(err.Error(), "audit log")
		})
	}

	r.harm(r.FillDisk(us[0]))
	overloaded(local[0])
	r.staysCallable("steady", local[1], local[2], abroad)

	r.harm(r.FillDisk(us[1]))
	r.harm(r.FillDisk(us[2]))
	for _, client := range append(local, abroad) {
		overloaded(client)
	}
	admin := r.admin(us[0])
	for i := range 200 {
		r.check(define(ctx, admin, fmt.Sprint("while-full-", i)))
	}
	r.issue("us", "newcomer")

	r.check(r.Heal())
	r.becomesCallable("steady", append(local, abroad)...)
	r.agree()
	for _, hub := range us {
		if verified := r.CLI(ctx, "", "audit", "verify", "--creds", r.AdminDir("us"), "--hub", hub.API); verified.Status != 0 {
			t.Errorf("%+v", verified)
		}
	}
	if exported := r.CLI(ctx, "", "audit", "export", "--creds", r.AdminDir("us")); !strings.Contains(exported.Stdout, "while-full-199") {
		t.Errorf("what the admin did meanwhile is not in the audit log: %s", exported.Stderr)
	}
}
