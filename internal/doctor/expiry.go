package doctor

import (
	"fmt"
	"time"

	"github.com/agent-reach/reach/internal/identity"
)

const (
	day = 24 * time.Hour
	// notice is how far ahead an expiry is warned of.
	notice = 30 * day
)

// hubCertificates are a hub's certificates, by their names in [Expiries], with the way to replace each.
var hubCertificates = []struct{ name, next string }{
	{"hub", "a running hub renews it unaided: see that its keys_dir is writable, and read its log"},
	{"authority", "run `reach ca rotate`"},
	{"root", "run `reach ca rotate`"},
	{"public", "replace the files that public_certificate names"},
}

// Expiries says when each of a hub's certificates ends. public may be nil.
func Expiries(keys *identity.Keyring, public *identity.PublicCertificate) map[string]time.Time {
	ends := map[string]time.Time{"hub": keys.Certificate().NotAfter, "authority": keys.Authority().NotAfter, "root": keys.Roots()[0].NotAfter}
	if public != nil {
		ends["public"] = public.Pair().Leaf.NotAfter
	}
	return ends
}

// Ending says when something ends, and how long that is from now.
func Ending(end, now time.Time) string {
	switch left, date := end.Sub(now), end.UTC().Format(time.RFC3339); {
	case left < 0:
		return "expired at " + date
	case left < 2*day:
		return fmt.Sprintf("until %s (%s left)", date, left.Round(time.Second))
	default:
		return fmt.Sprintf("until %s (%d days left)", date, left/day)
	}
}

func (r *Report) expiry(name, subject string, end, now time.Time, notice time.Duration, next string) {
	grade := Warn
	if left := end.Sub(now); left < 0 {
		grade = Fail
	} else if left > notice {
		grade, next = OK, ""
	}
	r.add(grade, name, subject, Ending(end, now), next)
}
