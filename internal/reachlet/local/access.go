package local

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// tokenPrefix marks a session token, and the version of its format.
	tokenPrefix = "rs1."
	// shortestSecret keeps a secret that others can try out from being guessed.
	shortestSecret = 16
)

// Access says who may use the local API. It never changes.
type Access struct {
	// key is the digest of the local secret. It also signs session tokens.
	key    [sha256.Size]byte
	open   bool
	site   inbound.Site
	nodeID string
}

// grant is what a request's token stands for. It is zero for the local secret.
type grant struct {
	Intent  string    `json:"intent,omitempty"`
	TraceID string    `json:"trace_id"`
	Expires time.Time `json:"expires_at"`
}

// NewAccess reads the local secret, which it creates if it is missing.
func NewAccess(settings *config.Settings) (*Access, error) {
	host, _, _ := net.SplitHostPort(settings.Listen) // It has been checked.
	a := &Access{
		open: settings.LocalAuth == config.AuthNone, nodeID: settings.Node.ID,
		site: inbound.Site{Loopback: inbound.IsLoopback(host), Names: append(slices.Clone(settings.AllowedHosts), host)},
	}
	if a.open {
		return a, nil
	}
	secret, err := readOrCreate(settings.LocalSecretFile)
	if err == nil && !a.site.Loopback && len(secret) < shortestSecret {
		err = fmt.Errorf("other machines can reach %s, so the secret needs at least %d characters", settings.Listen, shortestSecret)
	}
	if err != nil {
		return nil, fmt.Errorf("the local secret %s: %w; remove the file to have a new one made, or set local_secret_file", settings.LocalSecretFile, err)
	}
	a.key = sha256.Sum256([]byte(secret))
	return a, nil
}

func readOrCreate(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = (pki.Files{filepath.Base(path): []byte(rand.Text())}).Create(filepath.Dir(path)); err == nil || errors.Is(err, fs.ErrExist) {
			data, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", err
	}
	secret, err := egress.SecretText(data)
	return strings.TrimSpace(secret), err
}

// checkOrigin refuses what a web page sent: across origins, or through a name of its own that leads here.
func (a *Access) checkOrigin(r *http.Request) *wire.Error {
	if !a.site.Knows(r.Host) {
		return wire.Refuse(wire.PermissionDenied, "the Host %.64q is not this reachlet's; use its address, or add the name to allowed_hosts", r.Host)
	}
	if inbound.FromOtherPage(r) {
		return wire.Refuse(wire.PermissionDenied, "requests from web pages (a foreign Origin) are refused; call from a program")
	}
	return nil
}

// authenticate returns what the request's bearer token grants.
func (a *Access) authenticate(r *http.Request) (grant, *wire.Error) {
	token := inbound.Bearer(r)
	switch digest := sha256.Sum256([]byte(token)); {
	case subtle.ConstantTimeCompare(digest[:], a.key[:]) == 1:
		return grant{}, nil
	case strings.HasPrefix(token, tokenPrefix):
		return a.verify(token)
	case a.open:
		return grant{}, nil
	default:
		return grant{}, wire.Refuse(wire.Unauthenticated, "send `Authorization: Bearer SECRET` with the content of the reachlet's local_secret_file, or a token from POST /session")
	}
}

// sign makes a token that holds its grant, so that sessions take no memory.
func (a *Access) sign(g grant) string {
	encoded, _ := json.Marshal(g) // Its text has been through JSON already.
	body := tokenPrefix + base64.RawURLEncoding.EncodeToString(encoded)
	return body + "." + a.signature(body)
}

func (a *Access) signature(body string) string {
	mac := hmac.New(sha256.New, a.key[:])
	mac.Write([]byte(body))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (a *Access) verify(token string) (g grant, refusal *wire.Error) {
	body, signature, _ := strings.Cut(strings.TrimPrefix(token, tokenPrefix), ".")
	encoded, err := base64.RawURLEncoding.DecodeString(body)
	switch {
	case err != nil || !hmac.Equal([]byte(signature), []byte(a.signature(tokenPrefix+body))) || json.Unmarshal(encoded, &g) != nil:
		return g, wire.Refuse(wire.Unauthenticated, "the session token is damaged, or older than the local secret; get another from POST /session")
	case g.expired():
		return g, errExpired()
	}
	return g, nil
}

func (g *grant) expired() bool { return !g.Expires.IsZero() && time.Now().After(g.Expires) }

func errExpired() *wire.Error {
	return wire.Refuse(wire.Unauthenticated, "the session token has expired; get another from POST /session")
}
