package cluster

import (
	"bytes"
	"slices"
)

// These bounds decide what is applied, so they are part of the entry format.
const (
	maxReceipts     = 16384
	maxReceiptBytes = 16 << 20
	maxUploads      = 16
	// uploadLifetime is the number of entries after which a stalled upload is dropped.
	uploadLifetime = 1 << 16
)

// ledger is the replicated memory of proposals: the results of recent ones, so
// that a resend is answered rather than applied, and the parts of unfinished ones.
type ledger struct {
	Applied   uint64    `json:"applied"`
	Forgotten uint64    `json:"forgotten"` // the index of the newest receipt dropped
	Receipts  []receipt `json:"receipts"`  // oldest first
	Uploads   []upload  `json:"uploads"`   // least recently extended first

	results     map[proposalID][]byte
	resultBytes int
}

type receipt struct {
	ID     proposalID `json:"id"`
	Index  uint64     `json:"index"`
	Result []byte     `json:"result,omitempty"`
}

type upload struct {
	ID    proposalID `json:"id"`
	Index uint64     `json:"index"`
	Parts [][]byte   `json:"parts"`
}

// verdict says what became of an entry.
type verdict uint8

const (
	accepted verdict = iota
	// tooOld: not applied, because an earlier copy might have been and then forgotten.
	tooOld
	// partsMissing: not applied, because the earlier parts were dropped.
	partsMissing
)

// record takes the entry at index, and calls apply if that completes a new command.
func (l *ledger) record(index uint64, e entry, apply func(command []byte) ([]byte, error)) ([]byte, verdict, error) {
	for len(l.Uploads) > maxUploads || len(l.Uploads) > 0 && index-l.Uploads[0].Index > uploadLifetime {
		l.Uploads = slices.Delete(l.Uploads, 0, 1)
	}
	if result, ok := l.results[e.id]; ok {
		return result, accepted, nil
	}
	if e.floor < l.Forgotten {
		return nil, tooOld, nil
	}
	command := e.data
	if e.parts > 1 {
		parts, ok := l.collect(index, e)
		if !ok {
			return nil, partsMissing, nil
		}
		if !e.final() {
			return nil, accepted, nil
		}
		command = bytes.Join(parts, nil)
	}
	result, err := apply(command)
	if err == nil {
		l.remember(receipt{ID: e.id, Index: index, Result: result})
	}
	return result, accepted, err
}

// collect adds a part to its upload and returns the parts so far.
func (l *ledger) collect(index uint64, e entry) (parts [][]byte, ok bool) {
	if i := slices.IndexFunc(l.Uploads, func(u upload) bool { return u.ID == e.id }); i >= 0 {
		parts = l.Uploads[i].Parts
		l.Uploads = slices.Delete(l.Uploads, i, i+1)
	}
	if int(e.part) > len(parts) {
		return nil, false
	}
	if int(e.part) == len(parts) {
		parts = append(parts, e.data)
	}
	if !e.final() {
		l.Uploads = append(l.Uploads, upload{ID: e.id, Index: index, Parts: parts})
	}
	return parts, true
}

func (l *ledger) remember(r receipt) {
	if l.results == nil {
		l.results = map[proposalID][]byte{}
	}
	l.Receipts = append(l.Receipts, r)
	l.results[r.ID] = r.Result
	l.resultBytes += len(r.Result)
	for len(l.Receipts) > maxReceipts || l.resultBytes > maxReceiptBytes && len(l.Receipts) > 1 {
		oldest := l.Receipts[0]
		l.Receipts[0] = receipt{}
		l.Receipts = l.Receipts[1:]
		delete(l.results, oldest.ID)
		l.resultBytes -= len(oldest.Result)
		l.Forgotten = oldest.Index
	}
}

// capture returns the stored fields, unaffected by later entries.
func (l *ledger) capture() ledger {
	return ledger{Applied: l.Applied, Forgotten: l.Forgotten, Receipts: slices.Clone(l.Receipts), Uploads: slices.Clone(l.Uploads)}
}

// restore replaces l with what capture returned.
func (l *ledger) restore(saved ledger) {
	*l = ledger{Applied: saved.Applied, Forgotten: saved.Forgotten, Uploads: saved.Uploads}
	for _, r := range saved.Receipts {
		l.remember(r)
	}
}
