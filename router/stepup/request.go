package stepup

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

const maxPreview = 2048

// Request is a call that needs an approval.
type Request struct {
	Caller             *wire.Caller
	Service, Operation string
	Payload            jsontext.Value
	// Rule and Reason say why it needs one.
	Rule, Reason, TraceID string
	// MFA says that the approver must give a TOTP code.
	MFA bool
	// Redact names the fields that the approver must not see.
	Redact []string
}

// digest names all that an approval covers. It is keyed, so that the log does
// not give away a payload that is easy to guess.
func (a *Approvals) digest(r *Request) string {
	mac := hmac.New(sha256.New, a.digestKey)
	fmt.Fprintf(mac, "%q %d %q %q %q ", r.Caller, r.Caller.Generation, a.region, r.Service, strings.ToLower(r.Operation))
	mac.Write(wire.Comparable(r.Payload))
	return hex.EncodeToString(mac.Sum(nil))
}

// preview returns the start of the redacted payload, and the number of bytes left out.
func (r *Request) preview() (text []byte, omitted int) {
	if len(r.Payload) == 0 {
		return nil, 0
	}
	text = audit.Redact(r.Payload, r.Redact)
	end := min(len(text), maxPreview)
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], len(text) - end
}

func previewBinding(id string) string { return "preview " + id }
