package wire

import "strconv"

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

// Append appends c as a JSON object, or null for nil.
func (c *Caller) Append(b []byte) []byte {
	if c == nil {
		return append(b, "null"...)
	}
	b = strconv.AppendUint(append(b, `{"generation":`...), c.Generation, 10)
	b = appendText(b, `,"name":`, c.Name)
	b = appendText(b, `,"region":`, c.Region)
	b = appendText(b, `,"token":`, c.Token)
	return append(b, '}')
}

// readCaller reads the caller that another region names.
func (d *Decoder) readCaller(call *Call) {
	if !d.beginObject() {
		return
	}
	var caller Caller
	for name, ok := d.member(); ok; name, ok = d.member() {
		switch value := d.value(); string(name) {
		case "name":
			caller.Name = d.word(call.checkText(name, value, MaxIDBytes))
		case "region":
			caller.Region = d.word(call.checkText(name, value, MaxIDBytes))
		case "token":
			caller.Token = text(value)
		case "generation":
			var err error
			if caller.Generation, err = strconv.ParseUint(string(value), 10, 64); err != nil {
				call.refuse("the caller's generation must be a whole number")
			}
		}
	}
	if d.lastCaller == nil || *d.lastCaller != caller {
		d.lastCaller = new(caller)
	}
	call.Caller = d.lastCaller
}
