package gossip

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/go-json-experiment/json"
)

// A message is the format byte, a kind byte, and then:
//
//	announce, fetch   a notice in JSON
//	body              signature length (16 bits), signature, signed part
//
// The signed part is signedPrefix, a stamp in JSON, a newline and the
// compressed summary, so a stale or forged body is dropped without inflating it.
const (
	format = 1

	kindAnnounce = 1 // "I hold these versions"
	kindFetch    = 2 // "send me anything newer than these versions"
	kindBody     = 3

	// signedPrefix keeps a summary's signature from meaning anything elsewhere.
	signedPrefix = "reach-summary/1\n"

	maxNoticeBytes = 256 << 10
	maxStampBytes  = 512
	maxBodyBytes   = 16 << 20 // memberlist refuses streams over 20 MiB
)

var errMalformed = errors.New("malformed message")

// notice is an announcement or a fetch. It is unsigned, so only ever a hint.
type notice struct {
	From   netip.AddrPort `json:"from"`
	Stamps []stamp        `json:"stamps"`
}

// body is a summary as it travels.
type body struct {
	stamp                         stamp
	signature, signed, compressed []byte
}

// message holds a body if its kind is kindBody, and a notice otherwise.
type message struct {
	kind   byte
	notice notice
	body   body
}

func encodeNotice(kind byte, n notice) ([]byte, error) {
	text, err := json.Marshal(n)
	return append([]byte{format, kind}, text...), err
}

func encodeBody(s stamp, compressed []byte, signer Signer) ([]byte, error) {
	header, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	signed := slices.Concat([]byte(signedPrefix), header, []byte("\n"), compressed)
	signature, err := signer.Sign(signed)
	if err != nil {
		return nil, fmt.Errorf("sign: %w", err)
	}
	if len(signature) > math.MaxUint16 {
		return nil, fmt.Errorf("signature has %d bytes; the limit is %d", len(signature), math.MaxUint16)
	}
	head := binary.BigEndian.AppendUint16([]byte{format, kindBody}, uint16(len(signature)))
	raw := slices.Concat(head, signature, signed)
	if len(raw) > maxBodyBytes {
		return nil, fmt.Errorf("compressed summary has %d bytes; the limit is %d", len(raw), maxBodyBytes)
	}
	return raw, nil
}

// parseMessage checks a message's shape. A body in the result aliases raw.
func parseMessage(raw []byte) (m message, err error) {
	if len(raw) < 2 || len(raw) > maxBodyBytes {
		return m, errMalformed
	}
	if raw[0] != format {
		return m, fmt.Errorf("message has format %d and this hub reads %d; upgrade the older hub", raw[0], format)
	}
	switch m.kind = raw[1]; m.kind {
	case kindAnnounce, kindFetch:
		m.notice, err = parseNotice(raw[2:])
	case kindBody:
		m.body, err = parseBody(raw[2:])
	default:
		err = fmt.Errorf("unknown message kind %d", m.kind)
	}
	return m, err
}

func parseNotice(raw []byte) (n notice, err error) {
	if len(raw) > maxNoticeBytes || json.Unmarshal(raw, &n) != nil || !n.From.IsValid() || len(n.Stamps) > maxRegions {
		return n, errMalformed
	}
	for _, s := range n.Stamps {
		if !validRegion(s.Region) {
			return n, errMalformed
		}
	}
	return n, nil
}

func parseBody(raw []byte) (b body, err error) {
	if len(raw) < 2 {
		return b, errMalformed
	}
	end := 2 + int(binary.BigEndian.Uint16(raw))
	if end > len(raw) {
		return b, errMalformed
	}
	b.signature, b.signed = raw[2:end], raw[end:]
	rest, prefixed := bytes.CutPrefix(b.signed, []byte(signedPrefix))
	header, compressed, found := bytes.Cut(rest, []byte("\n"))
	if !prefixed || !found || len(header) > maxStampBytes || json.Unmarshal(header, &b.stamp) != nil || !validRegion(b.stamp.Region) {
		return b, errMalformed
	}
	b.compressed = compressed
	return b, nil
}
