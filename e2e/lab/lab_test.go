//go:build linux && outside

package lab_test

import (
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
)

func TestMain(m *testing.M) {
	if err := lab.Isolate(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// TestOutsideFaultsBite shows that each fault has its effect: one that did nothing would pass any suite.
func TestOutsideFaultsBite(t *testing.T) {
	const roundTrip = 80 * time.Millisecond
	ctx := t.Context()
	binary, err := testbed.BuildPatched(ctx, t.TempDir(), lab.SkewableClock()...)
	check(t, err)
	l, err := lab.Start(ctx, lab.Options{Options: testbed.Options{Binary: binary, HubsPerRegion: 1}, RoundTrip: roundTrip, Disks: true})
	check(t, err)
	defer func() { check(t, l.Close()) }()
	us, eu := l.Hub("us-1"), l.Hub("eu-1")
	data := filepath.Join(filepath.Dir(us.Config), "data", "probe")

	connects := func() error {
		return l.Command(us, "timeout", "0.5", "bash", "-c", "</dev/tcp/"+l.Address(eu)+"/9090").Run()
	}
	answers := func() error {
		ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		_, err := us.Get(ctx, "/healthz")
		return err
	}
	takesWrites := func() error { return os.WriteFile(data, make([]byte, 1<<20), 0o600) }
	onTime := func() error {
		response, err := http.Get("http://" + us.Metrics + "/healthz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if date, err := http.ParseTime(response.Header.Get("Date")); err != nil || time.Until(date) > 5*time.Second {
			return errors.New("the clock is ahead")
		}
		return nil
	}
	for name, c := range map[string]struct {
		fault func() (lab.Undo, error)
		probe func() error
	}{
		"cut off":   {func() (lab.Undo, error) { return l.CutOff(us) }, connects},
		"one way":   {func() (lab.Undo, error) { return l.OneWay(l.Hubs("eu"), l.Hubs("us")) }, connects},
		"silence":   {func() (lab.Undo, error) { return l.Silence(us) }, answers},
		"freeze":    {func() (lab.Undo, error) { return l.Freeze(us) }, answers},
		"full disk": {func() (lab.Undo, error) { return l.FillDisk(us) }, takesWrites},
		"skew":      {func() (lab.Undo, error) { return l.Skew(us, 20*time.Second) }, onTime},
	} {
		undo, err := c.fault()
		check(t, err)
		if c.probe() == nil {
			t.Errorf("%s had no effect", name)
		}
		check(t, undo())
		check(t, testbed.Until(ctx, func(context.Context) error { return c.probe() }))
	}

	began := time.Now()
	if err := connects(); err == nil && time.Since(began) < roundTrip {
		t.Errorf("a connection between regions took only %s", time.Since(began))
	}

	old := l.Address(eu)
	check(t, errors.Join(eu.Kill(), l.Move(eu), l.Restart(ctx, eu)))
	if l.Address(eu) == old {
		t.Errorf("the hub is still at %s", old)
	}

	thaw, err := l.HangDisk(us)
	check(t, err)
	written := make(chan error, 1)
	go func() { written <- takesWrites() }()
	select {
	case err := <-written:
		t.Fatalf("a write to a hung disk ended with %v", err)
	case <-time.After(200 * time.Millisecond):
	}
	check(t, thaw())
	check(t, <-written)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
