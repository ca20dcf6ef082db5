package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/uplink"
)

const reissue = "have an admin run `reach auth issue` for new credentials"

// renewIfExpired does what any client would do first. If it fails, the checks that follow say why.
func renewIfExpired(ctx context.Context, c *creds.Credentials, hubs []string, timeout time.Duration) {
	if _, expires := c.TokenLifetime(); time.Until(expires) > time.Minute || c.Certificate() == nil {
		return
	}
	link, err := uplink.New(uplink.Config{Credentials: c, Hubs: hubs, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return
	}
	defer link.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_ = link.Ready(ctx)
}

func (r *Report) credentials(c *creds.Credentials, now time.Time) {
	who := c.Name() + "@" + c.Region()
	r.ok("credentials", who, "the files in %s fit together", c.Dir())
	issued, expires := c.TokenLifetime()
	cert := c.Certificate()
	if cert == nil {
		r.expiry("token", who, expires, now, noticeFor(expires.Sub(issued)), "a bearer token is not renewed; "+reissue)
	} else {
		r.keptPrivate(who, filepath.Join(c.Dir(), pki.KeyFile))
		next := "a client renews it when it next connects"
		if c.ReadOnly() {
			next = "the folder is read-only, so renewals are not saved; " + reissue
		}
		r.expiry("certificate", who, cert.NotAfter, now, noticeFor(pki.Lifetime(cert)), next)
		if expires.Before(now) {
			r.add(Warn, "token", who, Ending(expires, now), "it is renewed as soon as a hub accepts the certificate")
		} else {
			r.ok("token", who, "%s", Ending(expires, now))
		}
	}
	roots := c.Roots()
	r.expiry("root", who, roots[len(roots)-1].NotAfter, now, notice, "have an admin run `reach ca rotate`")
}

// noticeFor keeps short-lived credentials from being warned of all their life.
func noticeFor(lifetime time.Duration) time.Duration { return min(notice, lifetime/4) }

// keptPrivate warns of a key that every user of the machine can read.
func (r *Report) keptPrivate(subject, path string) {
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o004 != 0 && runtime.GOOS != "windows" {
		r.add(Warn, "key", subject, "every user of this machine can read "+path, "give it mode 0600")
	}
}

// acceptance says once what the hubs make of the credentials.
func (r *Report) acceptance(visits []*visit) {
	var accepting, refusing []string
	var cause string
	for _, v := range visits {
		if v.hello != nil {
			accepting = append(accepting, v.hello.Node)
		} else if v.refusal != nil {
			refusing, cause = append(refusing, v.address), v.refusal.Message
		}
	}
	i := slices.IndexFunc(visits, func(v *visit) bool { return v.creds != nil })
	if i < 0 {
		return
	}
	who := visits[i].creds.Name() + "@" + visits[i].creds.Region()
	if len(refusing) > 0 {
		r.add(Fail, "accepted", who, fmt.Sprintf("refused by %s: %s", list(refusing), cause), "")
	} else if len(accepting) > 0 {
		r.ok("accepted", who, "by %s", list(accepting))
	}
}

// OfDev reports whether a credentials folder belongs to `reach dev`.
func OfDev(dir string) bool {
	own, ownErr := filepath.Abs(dir)
	dev, devErr := filepath.Abs(creds.DevDir())
	below, err := filepath.Rel(dev, own)
	return errors.Join(ownErr, devErr, err) == nil && filepath.IsLocal(below)
}
