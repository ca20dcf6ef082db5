// Package dev is `reach dev`: two regions of three hubs in one process, with
// demo agents, on the same code and security as production. Its folder holds:
//
//	federation/      what `reach init --local us,eu` writes, and the hubs' data
//	creds/           the identity that clients use when given none
//	agents/          the demo agents' credentials
//	reach.yaml       the reachlet's configuration, with its local.secret
//	first_agent.go   a program to start from
//	hubs.log         the log of the latest run
package dev

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/agent-reach/reach/internal/creds"
)

// Run starts the federation kept in [creds.DevDir], shows a call and lines to
// paste, and serves until ctx ends.
func Run(ctx context.Context, out io.Writer) error {
	dir, err := filepath.Abs(creds.DevDir())
	if err != nil {
		return err
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer lock.Close()

	s, err := start(ctx, dir, out)
	if err != nil && ctx.Err() != nil {
		return nil // Ctrl-C
	} else if err != nil {
		return fmt.Errorf("%w\nThe hubs' log is %s. To start afresh, with new keys and ports, remove that folder", err, filepath.Join(dir, logFile))
	}
	defer s.close()
	if err := s.printGuide(out); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return nil
	case <-s.broken.Done():
		return context.Cause(s.broken)
	}
}

// Once starts a federation in a temporary folder, shows a call, and removes it all.
func Once(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "reach-dev-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s, err := start(ctx, dir, out)
	if err != nil {
		return fmt.Errorf("%w\nWithout --once, the hubs' log is kept", err)
	}
	s.close()
	_, err = fmt.Fprintln(out, "\nRun it without --once to keep the hubs up and make calls of your own.")
	return err
}

// lockFolder takes a lock that the system releases however the process ends.
func lockFolder(dir string) (*flock.Flock, error) {
	lock, locked := flock.New(filepath.Join(dir, "lock")), false
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		locked, err = lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("%w; set REACH_DEV_DIR to a folder that you can write to", err)
	}
	if !locked {
		return nil, fmt.Errorf("another `reach dev` is running in %s; use it, stop it, or set REACH_DEV_DIR to run a second one", dir)
	}
	return lock, nil
}
