package creds

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const reissue = "get new credentials with `reach auth issue`"

// folder says where the files are. Contents are keyed by their usual names.
type folder struct{ dir, token string }

// state is one consistent set of credentials. It never changes.
type state struct {
	files pki.Files
	trust
	token  string
	claims pki.Claims
	pair   *tls.Certificate // empty for a bearer
	hubs   []string
	// ticket was won with this certificate, from a hub that these roots vouched for.
	ticket *ticket
}

func (f folder) path(name string) string {
	if name == tokenFile {
		name = f.token
	}
	return filepath.Join(f.dir, name)
}

func (f folder) blame(name string, err error) error {
	return fmt.Errorf("%s: %w", f.path(name), err)
}

// read returns the files that exist. Which are needed depends on the token.
func (f folder) read() (pki.Files, error) {
	files := pki.Files{}
	for _, name := range []string{tokenFile, pki.RootsFile, pki.CertFile, pki.KeyFile, hubsFile} {
		data, err := pki.ReadFile(f.path(name))
		if err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func (f folder) require(files pki.Files, names ...string) error {
	for _, name := range names {
		if _, ok := files[name]; !ok {
			return f.blame(name, fmt.Errorf("%w; check the path, or %s", fs.ErrNotExist, reissue))
		}
	}
	return nil
}

// parse checks that the files belong together, as far as a client can tell.
func (f folder) parse(files pki.Files) (*state, error) {
	err := f.require(files, tokenFile, pki.RootsFile)
	if err != nil {
		return nil, err
	}
	s := &state{files: files, token: strings.TrimSpace(string(files[tokenFile])), pair: &tls.Certificate{}, ticket: new(ticket)}
	if s.trust, err = parseTrust(files[pki.RootsFile]); err != nil {
		return nil, f.blame(pki.RootsFile, err)
	}
	if s.claims, err = claimsOf(s.token); err != nil {
		return nil, f.blame(tokenFile, fmt.Errorf("%w; %s", err, reissue))
	}
	if s.claims.Binding != nil {
		s.pair, err = f.parsePair(s)
	} else {
		err = f.checkBearer(s)
	}
	if err != nil {
		return nil, err
	}
	if data, ok := files[hubsFile]; ok {
		if s.hubs, err = parseHubs(data, s.claims); err != nil {
			return nil, f.blame(hubsFile, err)
		}
	}
	return s, nil
}

func (f folder) parsePair(s *state) (*tls.Certificate, error) {
	if err := f.require(s.files, pki.CertFile, pki.KeyFile); err != nil {
		return nil, err
	}
	if s.roots == nil {
		return nil, f.blame(pki.RootsFile, errNoRoot)
	}
	chain, err := pki.ParseCertificates(s.files[pki.CertFile])
	if err != nil {
		return nil, f.blame(pki.CertFile, err)
	}
	subject, err := s.roots.VerifyLeaf(chain, time.Now())
	if errors.Is(err, pki.ErrForeign) {
		err = fmt.Errorf("does not match %s: %w", f.path(pki.RootsFile), err)
	}
	if err != nil {
		return nil, f.blame(pki.CertFile, fmt.Errorf("%w; %s", err, reissue))
	}
	pair, err := pki.Pair(chain, s.files[pki.KeyFile])
	if err != nil {
		return nil, f.blame(pki.KeyFile, fmt.Errorf("%w; key.pem and cert.pem must come from the same folder", err))
	}
	if subject != s.claims.Subject() || *s.claims.Binding != pki.Bind(chain[0].RawSubjectPublicKeyInfo) {
		return nil, f.blame(tokenFile, fmt.Errorf("was issued for another certificate than %s; both must come from the same folder", f.path(pki.CertFile)))
	}
	return pair, nil
}

func (f folder) checkBearer(s *state) error {
	if s.roots != nil && s.claims.Federation != s.roots.Federation() {
		return f.blame(tokenFile, fmt.Errorf("is of another federation than %s; %s", f.path(pki.RootsFile), reissue))
	}
	if s.claims.Expired(time.Now()) {
		return f.blame(tokenFile, fmt.Errorf("the bearer token expired at %s; %s", s.claims.Expires().Format(time.RFC3339), reissue))
	}
	return nil
}

// claimsOf reads a token without checking its signature, which is the hub's job.
func claimsOf(token string) (pki.Claims, error) {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 3 || strings.ContainsAny(token, " \t\r\n") {
		return pki.Claims{}, errors.New("it does not hold one token on one line")
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil {
		return pki.Claims{}, errors.New("the token is damaged")
	}
	return pki.ParseClaims(payload)
}
