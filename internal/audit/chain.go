package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"strconv"
)

const (
	seqKey   = `,"seq":`
	chainKey = `,"chain":"`
	lineEnd  = `"}`
	// unhashedSize is the length of what follows the hashed part of a line.
	unhashedSize = 2*digestSize + len(lineEnd)
)

// link identifies a record and, through its chain, all records before it.
type link struct {
	Seq   uint64 `json:"seq"`
	Chain digest `json:"chain"`
}

type digest [digestSize]byte

func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != 2*digestSize {
		return fmt.Errorf("a digest has %d hex digits, not %d", 2*digestSize, len(text))
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// chainer computes chain values without allocating.
type chainer struct {
	hash    hash.Hash
	scratch [sha256.Size]byte
}

func newChainer() *chainer { return &chainer{hash: sha256.New()} }

func (c *chainer) next(previous digest, hashed []byte) digest {
	c.hash.Reset()
	c.hash.Write(append(c.scratch[:0], previous[:]...))
	c.hash.Write(hashed)
	return digest(c.hash.Sum(c.scratch[:0]))
}

// appendLine appends an unclosed record as the line that follows previous.
func (c *chainer) appendLine(b, record []byte, previous link) ([]byte, link) {
	start := len(b)
	next := link{Seq: previous.Seq + 1}
	b = append(append(b, record...), seqKey...)
	b = append(strconv.AppendUint(b, next.Seq, 10), chainKey...)
	next.Chain = c.next(previous.Chain, b[start:])
	return append(hex.AppendEncode(b, next.Chain[:]), lineEnd+"\n"...), next
}

// parseLink reads the link at the end of a line, and returns the part of the
// line that its chain covers.
func parseLink(line []byte) (l link, hashed []byte, ok bool) {
	line = trimNewline(line)
	if len(line) < unhashedSize || !bytes.HasSuffix(line, []byte(lineEnd)) {
		return link{}, nil, false
	}
	hashed = line[:len(line)-unhashedSize]
	rest, ok := bytes.CutSuffix(hashed, []byte(chainKey))
	at := bytes.LastIndex(rest, []byte(seqKey))
	if !ok || at < 0 || l.Chain.UnmarshalText(line[len(hashed):][:2*digestSize]) != nil {
		return link{}, nil, false
	}
	seq, err := strconv.ParseUint(string(rest[at+len(seqKey):]), 10, 63)
	l.Seq = seq
	return l, hashed, err == nil
}
