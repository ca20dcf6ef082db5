package wire

// Caller is an authenticated identity. It does not change once made.
type Caller struct {
	Name string `json:"name"`
	// Region is the identity's home.
	Region string `json:"region"`
	// Generation tells credentials issued before a revocation from later ones.
	Generation uint64 `json:"generation"`
	// Token is set for a visitor only: a hub cannot vouch for another region's
	// identity, so it shows the token when it forwards that identity's call.
	Token string `json:"token,omitempty"`
}

// String is the name that holds in every region: name@home.
func (c *Caller) String() string { return c.Name + "@" + c.Region }

// NameIn is what region calls this identity: its bare name at home, and
// name@home elsewhere.
func (c *Caller) NameIn(region string) string {
	if region == c.Region {
		return c.Name
	}
	return c.String()
}

// Is reports whether from names this identity, with or without its home.
func (c *Caller) Is(from string) bool {
	return from == c.Name || from == c.Name+"@"+c.Region
}
