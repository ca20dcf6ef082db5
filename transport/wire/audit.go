package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// The methods that read the audit log. All need the role admin or auditor.
const (
	// MethodTrace takes a [TraceQuery] and gives a [Trace].
	MethodTrace = "reach.trace.view"
	// MethodAuditHubs gives the [AuditHubs] of the region.
	MethodAuditHubs = "reach.audit.hubs"
	// MethodAuditRead takes an [AuditQuery] and gives an [AuditPage].
	MethodAuditRead = "reach.audit.read"
	// MethodAuditVerify takes an [AuditHub] and reports on its hash chain.
	MethodAuditVerify = "reach.audit.verify"
)

// TraceQuery names a trace.
type TraceQuery struct {
	TraceID string `json:"trace_id"`
	// Payloads asks for the payloads and responses that were sampled.
	Payloads bool `json:"payloads,omitzero"`
}

// Trace is the calls of one trace, as a tree.
type Trace struct {
	TraceID string `json:"trace_id"`
	// Start is that of the earliest call. Every StartMS counts from it, by the
	// clock of the hub that made the record.
	Start  time.Time    `json:"start,omitzero"`
	CostMS float64      `json:"cost_ms"`
	Calls  []*TraceCall `json:"calls"`
	TraceGaps
}

// TraceGaps says what a trace may lack.
type TraceGaps struct {
	Unreachable []UnreachableHub `json:"unreachable,omitempty"`
	// Truncated lists the hubs that gave only their newest records.
	Truncated []string `json:"truncated,omitempty"`
	// Withheld lists the regions that have unrelated calls under the same id.
	Withheld []string `json:"withheld,omitempty"`
}

// UnreachableHub is a hub that could not be asked.
type UnreachableHub struct {
	Hub     string `json:"hub"`
	Region  string `json:"region"`
	Problem string `json:"problem"`
}

// TraceCall is one call, with the outcome that its caller saw.
type TraceCall struct {
	RequestID  string  `json:"request_id"`
	From       string  `json:"from"`
	To         string  `json:"to"`
	Operation  string  `json:"operation,omitempty"`
	Capability string  `json:"capability"`
	Version    string  `json:"version,omitempty"`
	Intent     string  `json:"intent,omitempty"`
	Status     string  `json:"status"`
	Executed   string  `json:"executed,omitempty"`
	Detail     string  `json:"detail,omitempty"`
	StartMS    float64 `json:"start_ms"`
	CostMS     float64 `json:"cost_ms"`
	// Detached means that the record of the call around this one is missing.
	Detached bool           `json:"detached,omitzero"`
	Payload  jsontext.Value `json:"payload,omitzero"`
	Response jsontext.Value `json:"response,omitzero"`
	// Hops are the hub that the caller used, then those it forwarded the call to.
	Hops []TraceHop `json:"hops"`
	// Calls are those made inside this one.
	Calls []*TraceCall `json:"calls,omitempty"`
}

// TraceHop is one hub's record of a call.
type TraceHop struct {
	Region    string         `json:"region"`
	Hub       string         `json:"hub"`
	Span      string         `json:"span"`
	Via       string         `json:"via,omitempty"`
	Forwarded bool           `json:"forwarded,omitzero"`
	Status    string         `json:"status"`
	StartMS   float64        `json:"start_ms"`
	CostMS    float64        `json:"cost_ms"`
	Rules     []string       `json:"rules,omitempty"`
	Attempts  []TraceAttempt `json:"attempts,omitempty"`
}

// TraceAttempt is one try at delivering a call, or at forwarding it to Region.
type TraceAttempt struct {
	StartMS  float64 `json:"start_ms"`
	CostMS   float64 `json:"cost_ms"`
	Region   string  `json:"region,omitempty"`
	Hub      string  `json:"hub,omitempty"`
	Instance string  `json:"instance,omitempty"`
	Status   string  `json:"status,omitempty"`
}

// AuditHubs lists the hubs of a region, each of which keeps its own log.
type AuditHubs struct {
	Hubs []string `json:"hubs"`
}

// AuditHub names one of [AuditHubs].
type AuditHub struct {
	Hub string `json:"hub"`
}

// AuditFilter selects records. A zero field selects all.
type AuditFilter struct {
	// Since is inclusive and Until exclusive.
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	From    string    `json:"from,omitempty"`
	Service string    `json:"service,omitempty"`
	Status  string    `json:"status,omitempty"`
}

// AuditQuery asks for a page of one hub's log.
type AuditQuery struct {
	AuditHub
	AuditFilter
	// The page lies between Cursor and Stop, which default to the ends of the log.
	Cursor string `json:"cursor,omitempty"`
	Stop   string `json:"stop,omitempty"`
	// Last asks for that many of the newest records instead.
	Last *int `json:"last,omitzero"`
}

// AuditPage holds lines exactly as they are stored.
type AuditPage struct {
	Lines []string `json:"lines"`
	// Next equals the query's Cursor when there is no more. A page before that may be empty.
	Next string `json:"next"`
	// End is the cursor after the hub's newest record.
	End string `json:"end"`
}
