package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"time"
)

const (
	// A lookup reads one bucket: about 8 KiB of a full segment's index.
	indexBuckets = 64
	// An entry is the hash of a trace id and a line's offset, 32 bits each.
	indexEntrySize = 8
	indexMagic     = 'R'<<24 | 'I'<<16 | 'X'<<8 | formatVersion
)

var errIndexDamaged = errors.New("damaged audit index")

// index finds the lines of a trace in one segment. Only the segment being
// written has its index in memory.
type index struct {
	period  period
	buckets [indexBuckets][]byte
}

// period holds the earliest and latest time stamps of a segment.
type period struct {
	Earliest, Latest [stampSize]byte
}

// indexHeader starts an index file. Its checksum and the buckets follow.
type indexHeader struct {
	Magic       uint32
	SegmentSize int64
	Period      period
	Buckets     [indexBuckets]struct{ Start, Size, Checksum uint32 }
}

// traceHash is 32-bit FNV-1a. Lookups check the line, so a collision costs only a read.
func traceHash(quotedTrace []byte) uint32 {
	h := uint32(2166136261)
	for _, c := range quotedTrace {
		h = (h ^ uint32(c)) * 16777619
	}
	return h
}

func (x *index) add(offset int64, line []byte) {
	stamp, trace, ok := lineKeys(line)
	if !ok {
		return
	}
	x.period.include(stamp)
	hash := traceHash(trace)
	bucket := &x.buckets[hash%indexBuckets]
	*bucket = binary.LittleEndian.AppendUint64(*bucket, uint64(hash)<<32|uint64(uint32(offset)))
}

func (x *index) find(hash uint32) []int64 { return findInBucket(x.buckets[hash%indexBuckets], hash) }

func findInBucket(bucket []byte, hash uint32) (offsets []int64) {
	for ; len(bucket) >= indexEntrySize; bucket = bucket[indexEntrySize:] {
		if entry := binary.LittleEndian.Uint64(bucket); uint32(entry>>32) == hash {
			offsets = append(offsets, int64(uint32(entry)))
		}
	}
	return offsets
}

func (p *period) include(stamp []byte) {
	if p.Earliest[0] == 0 || bytes.Compare(stamp, p.Earliest[:]) < 0 {
		copy(p.Earliest[:], stamp)
	}
	if bytes.Compare(stamp, p.Latest[:]) > 0 {
		copy(p.Latest[:], stamp)
	}
}

// excludes reports whether the period is known to lie outside the filter's times.
func (p *period) excludes(f Filter) bool {
	earliest, err1 := time.Parse(time.RFC3339, string(p.Earliest[:]))
	latest, err2 := time.Parse(time.RFC3339, string(p.Latest[:]))
	return err1 == nil && err2 == nil && !f.overlaps(earliest, latest)
}

// save writes the index beside its segment. It is not synced: checksums catch
// a partial file.
func (x *index) save(s segment) error {
	h := indexHeader{Magic: indexMagic, SegmentSize: s.size, Period: x.period}
	end := binary.Size(h) + crc32.Size
	for i, bucket := range x.buckets {
		b := &h.Buckets[i]
		b.Start, b.Size, b.Checksum = uint32(end), uint32(len(bucket)), crc32.ChecksumIEEE(bucket)
		end += len(bucket)
	}
	data, err := binary.Append(make([]byte, 0, end), binary.LittleEndian, h)
	if err != nil {
		return err
	}
	data = binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	for _, bucket := range x.buckets {
		data = append(data, bucket...)
	}
	return os.WriteFile(s.indexPath(), data, fileMode)
}

// readIndex returns a finished segment's period and the offsets filed under hash.
func readIndex(s segment, hash uint32) (period, []int64, error) {
	f, err := os.Open(s.indexPath())
	if err != nil {
		return period{}, nil, err
	}
	defer f.Close()
	var h indexHeader
	data := make([]byte, binary.Size(h)+crc32.Size)
	if _, err := io.ReadFull(f, data); err != nil {
		return period{}, nil, err
	}
	n, err := binary.Decode(data, binary.LittleEndian, &h)
	b := h.Buckets[hash%indexBuckets]
	if err != nil || crc32.ChecksumIEEE(data[:n]) != binary.LittleEndian.Uint32(data[n:]) ||
		h.Magic != indexMagic || h.SegmentSize != s.size || int64(b.Size) > s.size {
		return period{}, nil, errIndexDamaged
	}
	bucket := make([]byte, b.Size)
	if _, err := f.ReadAt(bucket, int64(b.Start)); err != nil || crc32.ChecksumIEEE(bucket) != b.Checksum {
		return period{}, nil, errIndexDamaged
	}
	return h.Period, findInBucket(bucket, hash), nil
}

func buildIndex(s segment) (*index, error) {
	x := new(index)
	return x, s.scan(0, s.size, func(offset int64, line []byte) bool {
		x.add(offset, line)
		return true
	})
}
