package config

import (
	"cmp"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// The ids under which a service's endpoint finds its secrets in [Service.Secrets].
const (
	secretID = "auth.secret"
	certID   = "auth.cert_file"
	caID     = "ca_file"
)

// authKeys is wire.Auth without its methods.
type authKeys wire.Auth

// auth is [wire.Auth] with secrets that are kept on this machine.
type auth struct {
	authKeys
	SecretFile string `json:"secret_file,omitempty"`
	SecretEnv  string `json:"secret_env,omitempty"`
	CertFile   string `json:"cert_file,omitempty"`
	// KeyFile is needed unless CertFile holds the key too.
	KeyFile string `json:"key_file,omitempty"`
}

func (a *auth) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return json.UnmarshalDecode(decoder, &a.Mode)
	}
	type members auth
	return json.UnmarshalDecode(decoder, (*members)(a))
}

// readSecrets reads what an entry names, and has endpoint refer to it.
func (l *loader) readSecrets(e *entry, endpoint *wire.Endpoint) (map[string]string, error) {
	a := *cmp.Or(e.LocalAuth, &auth{authKeys: authKeys{Mode: wire.AuthNone}})
	switch {
	case a.SecretID != "" || a.CertID != "" || endpoint.Transport.CAID != "":
		return nil, registry.Invalid("/auth", "a reachlet cannot read the hub's secrets; use secret_file or secret_env, cert_file and ca_file instead of their ids")
	case a.SecretFile != "" && a.SecretEnv != "":
		return nil, registry.Invalid("/auth/secret_env", "secret_file and secret_env are both set; keep one of them")
	case a.KeyFile != "" && a.CertFile == "":
		return nil, registry.Invalid("/auth/key_file", "a key needs its certificate; add cert_file")
	}
	secrets := map[string]string{}
	if a.SecretEnv != "" {
		value, err := egress.SecretText([]byte(os.Getenv(a.SecretEnv)))
		if err != nil {
			return nil, registry.Invalid("/auth/secret_env", "that environment variable holds no text; give its name here, and set it before the reachlet starts")
		}
		a.SecretID, secrets[secretID] = secretID, value
	}
	for _, named := range []struct {
		pointer, path, id string
		reference         *string
	}{
		{"/auth/secret_file", a.SecretFile, secretID, &a.SecretID},
		{"/auth/cert_file", a.CertFile, certID, &a.CertID},
		{"/auth/key_file", a.KeyFile, certID, &a.CertID},
		{"/ca_file", e.CAFile, caID, &endpoint.Transport.CAID},
	} {
		if named.path == "" {
			continue
		}
		value, err := l.readSecret(l.path(named.path))
		if err != nil {
			return nil, registry.Invalid(named.pointer, "%v", err)
		}
		if certificate, ok := secrets[named.id]; ok {
			value = certificate + "\n" + value
		}
		*named.reference, secrets[named.id] = named.id, value
	}
	endpoint.Auth = (*wire.Auth)(&a.authKeys)
	return secrets, nil
}

func (l *loader) readSecret(path string) (string, error) {
	l.files = append(l.files, path)
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return egress.SecretText(data)
}
