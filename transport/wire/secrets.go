package wire

import (
	"errors"
	"strings"
	"time"
)

// The methods for upstream secrets, with their params and results. No result holds a value.
const (
	MethodSecretSet    = "reach.secret.set"    // SecretSetting; SecretInfo
	MethodSecretList   = "reach.secret.list"   // none; SecretList
	MethodSecretDelete = "reach.secret.delete" // SecretRef; none
)

// SecretRef names a secret.
type SecretRef struct {
	ID string `json:"id"`
}

// SecretBinding says where a secret may be used.
type SecretBinding struct {
	Service string `json:"service"`
	// Host is HOST or HOST:PORT, after https:// if only TLS will do.
	Host string `json:"host"`
	// TokenHost, in the same form, is the only host that receives an OAuth2
	// client secret. Host then receives only the access tokens.
	TokenHost string `json:"token_host,omitempty"`
}

// SecretSetting makes or replaces a secret.
type SecretSetting struct {
	ID string `json:"id"`
	SecretBinding
	Value string `json:"value"`
}

// SecretInfo is all that is ever shown of a secret.
type SecretInfo struct {
	ID string `json:"id"`
	SecretBinding
	SetAt time.Time `json:"set_at"`
	SetBy string    `json:"set_by"`
}

// SecretList holds a region's secrets in order of id.
type SecretList struct {
	Secrets []SecretInfo `json:"secrets"`
}

// CheckSecretID refuses what cannot be an id. It does not quote it, since it may be a value pasted by mistake.
func CheckSecretID(id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if id == "" || len(id) > 128 || id[0] == '-' || strings.Trim(id, allowed) != "" {
		return errors.New("give the id of a secret, not its value: up to 128 letters, digits, dots, underscores and inner hyphens")
	}
	return nil
}
