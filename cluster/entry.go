package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// MaxCommandSize is the largest command that can be written.
	MaxCommandSize = 17 << 20
	// partSize keeps an entry, with its header, under 512 KiB.
	partSize = 511 << 10

	entryFormat = 1
	// entryHeaderSize covers the format, id, floor, part, parts and name length.
	entryHeaderSize = 1 + 16 + 8 + 1 + 1 + 1
)

// proposalID is random, and the same in every part and every resend of a command.
type proposalID [16]byte

// entry is one record of the log: a command, a part of one, or a barrier.
type entry struct {
	id proposalID
	// floor is an index that was committed before the entry was first sent, so
	// every copy of the entry lies above it.
	floor       uint64
	part, parts uint8
	machine     string // empty in a barrier
	data        []byte
}

func (e entry) final() bool { return e.part == e.parts-1 }

func (e entry) encode() []byte {
	b := make([]byte, 0, entryHeaderSize+len(e.machine)+len(e.data))
	b = append(b, entryFormat)
	b = append(b, e.id[:]...)
	b = binary.BigEndian.AppendUint64(b, e.floor)
	b = append(b, e.part, e.parts, byte(len(e.machine)))
	b = append(b, e.machine...)
	return append(b, e.data...)
}

func decodeEntry(b []byte) (entry, error) {
	if len(b) > 0 && b[0] != entryFormat {
		return entry{}, formatError("the log entry", uint64(b[0]), entryFormat)
	}
	if len(b) < entryHeaderSize {
		return entry{}, errors.New("the log entry is truncated")
	}
	e := entry{id: proposalID(b[1:17]), floor: binary.BigEndian.Uint64(b[17:25]), part: b[25], parts: b[26]}
	nameEnd := entryHeaderSize + int(b[27])
	if len(b) < nameEnd || e.part >= e.parts {
		return entry{}, errors.New("the log entry is malformed")
	}
	e.machine, e.data = string(b[entryHeaderSize:nameEnd]), b[nameEnd:]
	return e, nil
}

func formatError(what string, found, known uint64) error {
	return fmt.Errorf("%s has format %d, but this release reads format %d: upgrade this hub", what, found, known)
}
