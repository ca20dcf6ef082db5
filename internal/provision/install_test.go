package provision_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/provision"
)

func newKeys(t *testing.T) string {
	dir := t.TempDir()
	must(provision.Init(provision.Plan{Dir: dir, Regions: regions("us=h1")}))
	return filepath.Join(dir, "us-1", "keys")
}

func TestInstalledKeysAreReplacedOnlyOnceExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const month = 30 * 24 * time.Hour
		secret, volume := newKeys(t), filepath.Join(t.TempDir(), "keys")
		if !must(provision.InstallKeys(secret, volume)) {
			t.Fatal("an empty volume got no keys")
		}
		renew := func(dir string) {
			if !must(must(identity.LoadKeyring(dir)).RenewSelf(time.Now())) {
				t.Fatal("the certificate was not renewed")
			}
		}
		time.Sleep(7 * month)
		renew(volume)
		renewed := snapshot(t, volume)
		time.Sleep(4 * month)
		renew(secret)
		if must(provision.InstallKeys(secret, volume)) || !maps.Equal(renewed, snapshot(t, volume)) {
			t.Fatal("working keys were replaced")
		}

		time.Sleep(10 * month)
		if !must(provision.InstallKeys(secret, volume)) {
			t.Fatal("expired keys were kept")
		}
		must(identity.LoadKeyring(volume))
		time.Sleep(10 * month)
		if _, err := provision.InstallKeys(secret, volume); err == nil || !strings.Contains(err.Error(), secret) {
			t.Fatalf("with both expired: %v", err)
		}
	})
}

func TestInstallKeysLeavesForeignAndDamagedKeysAlone(t *testing.T) {
	secret, volume := newKeys(t), newKeys(t)
	refused := func(want string) {
		t.Helper()
		before := snapshot(t, volume)
		if _, err := provision.InstallKeys(secret, volume); err == nil || !strings.Contains(err.Error(), want) || !maps.Equal(before, snapshot(t, volume)) {
			t.Errorf("got %v, want %q and no change", err, want)
		}
	}
	refused("another hub or federation")
	if err := os.Remove(filepath.Join(volume, "region.key")); err != nil {
		t.Fatal(err)
	}
	refused("region.key")
}
