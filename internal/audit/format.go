package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"
)

// Every line opens with its time and its trace id at fixed offsets, so that
// indexing needs no JSON parser.
const (
	stampKey   = `{"ts":"`
	stampSize  = len("2006-01-02T15:04:05.000000Z")
	traceKey   = `","trace_id":`
	traceStart = len(stampKey) + stampSize + len(traceKey)

	digestSize = 16
)

// appendOrigin appends the fields that are the same on all of a hub's lines.
func appendOrigin(b []byte, hub, region string) []byte {
	return appendOptional(appendOptional(b, `,"hub":`, hub), `,"region":`, region)
}

// appendRecord appends r as an unclosed JSON object and a newline.
// The store closes the object when it adds the chain.
func appendRecord(b []byte, r *Record, origin []byte) []byte {
	b = appendStamp(append(b, stampKey...), r.Time)
	b = appendText(append(b, traceKey...), r.TraceID)
	b = appendText(append(b, `,"request_id":`...), r.RequestID)
	b = appendText(append(b, `,"from":`...), r.From)
	b = appendText(append(b, `,"to":`...), r.To)
	b = appendCapability(append(b, `,"capability":`...), r)
	b = appendText(append(b, `,"status":`...), r.Status)
	b = appendMillis(append(b, `,"cost_ms":`...), r.Cost)
	b = append(b, origin...)
	b = appendSpan(b, `,"span":"`, r.Span)
	b = appendSpan(b, `,"parent":"`, r.Parent)
	if r.Forwarded {
		b = append(b, `,"forwarded":true`...)
	}
	b = appendOptional(b, `,"operation":`, r.Operation)
	b = appendOptional(b, `,"version":`, r.Version)
	b = appendOptional(b, `,"intent":`, r.Intent)
	b = appendOptional(b, `,"via":`, r.Via)
	b = appendOptional(b, `,"executed":`, r.Executed)
	b = appendOptional(b, `,"detail":`, r.Detail)
	b = appendOptional(b, `,"action":`, r.Action)
	b = appendOptional(b, `,"target":`, r.Target)
	b = appendRules(b, r.Rules)
	b = appendAttempts(b, r.Attempts)
	if r.count > 0 {
		b = strconv.AppendUint(append(b, `,"count":`...), r.count, 10)
	}
	b = appendBody(b, `,"payload`, r.Payload, r.Sample)
	b = appendBody(b, `,"response`, r.Response, r.Sample)
	return append(b, '\n')
}

func appendOptional(b []byte, key, text string) []byte {
	if text == "" {
		return b
	}
	return appendText(append(b, key...), text)
}

func appendCapability(b []byte, r *Record) []byte {
	switch {
	case r.Capability != "":
		return appendText(b, r.Capability)
	case r.Operation == "":
		return appendText(b, r.To)
	}
	b = appendClipped(append(b, '"'), r.To)
	b = appendClipped(append(b, '.'), r.Operation)
	return append(b, '"')
}

func appendSpan(b []byte, key string, span uint64) []byte {
	if span == 0 {
		return b
	}
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], span)
	return append(hex.AppendEncode(append(b, key...), raw[:]), '"')
}

func appendRules(b []byte, rules []string) []byte {
	if len(rules) == 0 {
		return b
	}
	b = append(b, `,"rules":[`...)
	for _, rule := range rules {
		b = append(appendText(b, rule), ',')
	}
	return closeList(b, ']')
}

func appendAttempts(b []byte, attempts []Attempt) []byte {
	if len(attempts) == 0 {
		return b
	}
	b = append(b, `,"attempts":[`...)
	for i := range attempts {
		a := &attempts[i]
		b = appendMillis(append(b, `{"start_ms":`...), a.Start)
		b = appendMillis(append(b, `,"cost_ms":`...), a.Cost)
		b = appendOptional(b, `,"region":`, a.Region)
		b = appendOptional(b, `,"hub":`, a.Hub)
		b = appendOptional(b, `,"instance":`, a.Instance)
		b = appendOptional(b, `,"status":`, a.Status)
		b = append(b, "},"...)
	}
	return closeList(b, ']')
}

// closeList ends an array or object whose items are each followed by a comma.
func closeList(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

func appendBody(b []byte, keyPrefix string, body []byte, sample *Sample) []byte {
	if len(body) == 0 {
		return b
	}
	b = append(append(b, keyPrefix...), `_size":`...)
	b = strconv.AppendInt(b, int64(len(body)), 10)
	b = append(append(b, keyPrefix...), `_digest":"`...)
	sum := sha256.Sum256(body)
	b = append(hex.AppendEncode(b, sum[:digestSize]), '"')
	if sample != nil {
		b = appendSample(append(append(b, keyPrefix...), `":`...), body, sample.Redact)
	}
	return b
}

func appendMillis(b []byte, d time.Duration) []byte {
	micros := max(d.Microseconds(), 0)
	b = strconv.AppendInt(b, micros/1000, 10)
	fraction := uint(micros % 1000)
	return appendPair(append(b, '.', byte('0'+fraction/100)), fraction)
}

// appendStamp appends RFC 3339 in UTC at a fixed width, so that stamps sort as
// text. It is several times faster than Time.AppendFormat with that layout.
func appendStamp(b []byte, t time.Time) []byte {
	if t.IsZero() {
		t = time.Now()
	}
	t = time.UnixMicro(t.UnixMicro()).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	micros := uint(t.Nanosecond() / 1000)
	b = appendPair(appendPair(b, uint(year/100)), uint(year))
	b = appendPair(append(b, '-'), uint(month))
	b = appendPair(append(b, '-'), uint(day))
	b = appendPair(append(b, 'T'), uint(hour))
	b = appendPair(append(b, ':'), uint(minute))
	b = appendPair(append(b, ':'), uint(second))
	b = appendPair(appendPair(appendPair(append(b, '.'), micros/10000), micros/100), micros)
	return append(b, 'Z')
}

// appendPair appends the last two decimal digits of n.
func appendPair(b []byte, n uint) []byte {
	return append(b, byte('0'+n/10%10), byte('0'+n%10))
}

// lineKeys returns a line's time stamp and its trace id, still quoted.
func lineKeys(line []byte) (stamp, quotedTrace []byte, ok bool) {
	if len(line) <= traceStart || !bytes.HasPrefix(line[traceStart-len(traceKey):], []byte(traceKey)) {
		return nil, nil, false
	}
	for i := traceStart + 1; i < len(line); i++ {
		switch line[i] {
		case '\\':
			i++
		case '"':
			return line[len(stampKey):][:stampSize], line[traceStart : i+1], true
		}
	}
	return nil, nil, false
}

func trimNewline(line []byte) []byte { return bytes.TrimRight(line, "\r\n") }
