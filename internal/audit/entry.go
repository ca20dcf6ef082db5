package audit

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Entry is a stored line, parsed. See [Record] for what the fields mean.
type Entry struct {
	Time       time.Time      `json:"ts"`
	TraceID    string         `json:"trace_id"`
	RequestID  string         `json:"request_id"`
	From       string         `json:"from"`
	To         string         `json:"to"`
	Capability string         `json:"capability"`
	Status     string         `json:"status"`
	CostMS     float64        `json:"cost_ms"`
	Hub        string         `json:"hub,omitempty"`
	Region     string         `json:"region,omitempty"`
	Span       string         `json:"span,omitempty"`
	Parent     string         `json:"parent,omitempty"`
	Forwarded  bool           `json:"forwarded,omitzero"`
	Operation  string         `json:"operation,omitempty"`
	Version    string         `json:"version,omitempty"`
	Intent     string         `json:"intent,omitempty"`
	Via        string         `json:"via,omitempty"`
	Executed   string         `json:"executed,omitempty"`
	Detail     string         `json:"detail,omitempty"`
	Action     string         `json:"action,omitempty"`
	Target     string         `json:"target,omitempty"`
	Rules      []string       `json:"rules,omitempty"`
	Attempts   []EntryAttempt `json:"attempts,omitempty"`
	// Count is set on a line that stands for that many like refusals.
	// A name of "*" on such a line means that it varied.
	Count uint64 `json:"count,omitzero"`

	// A digest is the first 16 bytes of the SHA-256, in hex.
	PayloadSize    int            `json:"payload_size,omitzero"`
	PayloadDigest  string         `json:"payload_digest,omitempty"`
	Payload        jsontext.Value `json:"payload,omitzero"`
	ResponseSize   int            `json:"response_size,omitzero"`
	ResponseDigest string         `json:"response_digest,omitempty"`
	Response       jsontext.Value `json:"response,omitzero"`

	Seq   uint64 `json:"seq"`
	Chain string `json:"chain"`

	// Raw is the line as stored, without its newline.
	Raw []byte `json:"-"`
}

// EntryAttempt is a stored [Attempt].
type EntryAttempt struct {
	StartMS  float64 `json:"start_ms"`
	CostMS   float64 `json:"cost_ms"`
	Region   string  `json:"region,omitempty"`
	Hub      string  `json:"hub,omitempty"`
	Instance string  `json:"instance,omitempty"`
	Status   string  `json:"status,omitempty"`
}

// End is when the call ended, which is when its line was written.
func (e *Entry) End() time.Time { return e.Time.Add(Millis(e.CostMS)) }

// Millis turns a stored number of milliseconds into a duration.
func Millis(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// ParseEntry parses one stored line, such as another hub's [Entry.Raw].
func ParseEntry(line []byte) (Entry, error) {
	e := Entry{Raw: bytes.Clone(trimNewline(line))}
	// A sampled payload is the caller's and may repeat a name.
	err := json.Unmarshal(e.Raw, &e, jsontext.AllowDuplicateNames(true))
	return e, err
}
