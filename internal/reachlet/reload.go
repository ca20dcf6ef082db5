package reachlet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/internal/reachlet/local"
	"github.com/agent-reach/reach/internal/reachlet/provider"
)

const (
	// filePoll is how often files are looked at. Notifications would miss mounts that swap links.
	filePoll = 250 * time.Millisecond
	// trialTimeout is how long a new configuration has to connect and register.
	trialTimeout = 15 * time.Second
)

// reading is all that a reachlet takes from files.
type reading struct {
	config      *config.Config
	credentials *creds.Credentials
	access      *local.Access
}

func (r *Reachlet) read() (read reading, err error) {
	if read.config, err = config.Load(r.source); err != nil {
		return read, err
	}
	if read.credentials, err = read.config.Credentials(); err != nil {
		return read, err
	}
	read.access, err = local.NewAccess(&read.config.Settings)
	return read, err
}

// stamp changes when one of the files does.
func (read reading) stamp() string {
	dir := read.credentials.Dir()
	token := cmp.Or(read.config.TokenFile, os.Getenv("REACH_TOKEN_FILE"))
	var stamp []byte
	for _, path := range slices.Concat(read.config.Files, []string{
		read.config.LocalSecretFile, token, filepath.Join(dir, "token"),
		filepath.Join(dir, pki.RootsFile), filepath.Join(dir, pki.CertFile), filepath.Join(dir, pki.KeyFile),
	}) {
		if info, err := os.Stat(path); err == nil {
			stamp = fmt.Appendln(stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(stamp)
}

// Reload has the files read again, even if they look unchanged. The outcome is logged.
func (r *Reachlet) Reload() {
	select {
	case r.reloads <- struct{}{}:
	default:
	}
}

// followFiles reloads once changed files have rested, so that it reads none that is half written.
func (r *Reachlet) followFiles(inUse reading, tried string) {
	poll := time.NewTicker(filePoll)
	defer poll.Stop()
	for seen := tried; ; {
		select {
		case <-r.serving.Done():
			return
		case <-r.reloads:
		case <-poll.C:
			before := seen
			if seen = inUse.stamp(); seen != before || seen == tried {
				continue
			}
		}
		tried = inUse.stamp()
		next, err := r.read()
		if err == nil {
			err = r.apply(inUse.config, next)
		}
		if err == nil {
			inUse = next
			r.log.Info("reloaded the configuration and credentials")
		} else if r.serving.Err() == nil {
			r.log.Error("could not reload; keeping the previous configuration", "error", err)
		}
	}
}

func (r *Reachlet) apply(inUse *config.Config, next reading) error {
	g := r.current.Load()
	switch {
	case next.config.Listen != inUse.Listen || next.config.Limits != inUse.Limits:
		return errors.New("listen and limits cannot change while the reachlet runs; undo that change, or restart it")
	case sameOffer(inUse, next.config) && sameHolder(g.credentials, next.credentials):
		if err := g.credentials.Reload(); err != nil {
			return err
		}
		for i, p := range g.providers {
			p.Refresh(next.config.Services[i])
		}
	default:
		if err := r.replace(inUse, next); err != nil {
			return err
		}
	}
	r.takeSettings(next)
	return nil
}

func (r *Reachlet) takeSettings(read reading) {
	r.level.Set(read.config.LogLevel)
	r.drainTimeout.Store(int64(read.config.DrainTimeout))
	r.server.SetAccess(read.access)
}

// replace moves to a new generation, unless that works worse than the current one.
func (r *Reachlet) replace(inUse *config.Config, next reading) error {
	last := r.current.Load()
	g, err := r.open(next.config, next.credentials)
	if err != nil {
		return err
	}
	if !last.connected() {
		r.adopt(g)
		return nil
	}
	ctx, cancel := context.WithTimeout(r.serving, trialTimeout)
	defer cancel()
	if err = g.link.Ready(ctx); err == nil {
		err = r.awaitServices(ctx, g)
		if err == nil || slices.ContainsFunc(last.providers, func(p *provider.Provider) bool { return p.State() == provider.Refused }) {
			r.adopt(g)
			return nil
		}
	}
	// It serves the instances that it has taken over until they are taken back.
	defer r.retire(g)
	if g.stop(); g.link.Hello().Node == "" {
		return err
	}
	return errors.Join(err, r.restore(inUse, last.credentials))
}

// restore registers the previous definitions again, since the hub may have taken some of the new ones.
// It goes on trying after an error: the current generation cannot get its instances back.
func (r *Reachlet) restore(inUse *config.Config, credentials *creds.Credentials) error {
	if r.serving.Err() != nil {
		return nil
	}
	g, err := r.open(inUse, credentials)
	if err != nil {
		return err
	}
	defer r.adopt(g)
	ctx, cancel := context.WithTimeout(r.serving, trialTimeout)
	defer cancel()
	return r.awaitServices(ctx, g)
}

func (r *Reachlet) awaitServices(ctx context.Context, g *generation) error {
	if !r.offers(g) {
		return nil
	}
	return g.accepted(ctx)
}

// sameOffer reports whether two configurations provide the same things to the same hubs.
func sameOffer(a, b *config.Config) bool {
	return a.Hub == b.Hub && a.AutoRegister == b.AutoRegister &&
		slices.EqualFunc(a.Services, b.Services, func(a, b *config.Service) bool {
			return reflect.DeepEqual(a.Definition, b.Definition) && reflect.DeepEqual(a.Process, b.Process) && maps.Equal(a.Headers, b.Headers)
		})
}

// sameHolder reports whether b is a, or a renewal of it, so that a's connection can stay.
func sameHolder(a, b *creds.Credentials) bool {
	certA, certB := a.Certificate(), b.Certificate()
	if certA == nil || certB == nil {
		return a.Dir() == b.Dir() && a.Token() == b.Token()
	}
	return a.Dir() == b.Dir() && slices.Equal(certA.RawSubjectPublicKeyInfo, certB.RawSubjectPublicKeyInfo)
}
