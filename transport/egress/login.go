package egress

import (
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// Login is what proves the hub once for a whole connection, and not in each
// request. Endpoints at one address with equal logins may share a connection.
type Login struct {
	Token, User, Password string

	secure bool
	pems   pems
}

// Login reads the secrets as they are now. It knows the modes bearer, basic and mTLS.
func (c *Credentials) Login() (login Login, err error) {
	login.secure = c.origin.TLS
	if login.pems, err = c.pems(); err != nil {
		return Login{}, err
	}
	secret, err := c.optional(c.auth.SecretID, Use{c.origin, SendToEndpoint})
	if c.auth.Mode == wire.AuthBasic {
		login.User, login.Password = userAndPassword(c.auth.Username, secret)
	} else {
		login.Token = strings.TrimSpace(secret)
	}
	return login, err
}

// userAndPassword takes the secret for USER:PASSWORD unless a user is named.
func userAndPassword(username, secret string) (user, password string) {
	if username != "" {
		return username, secret
	}
	user, password, _ = strings.Cut(secret, ":")
	return user, password
}
