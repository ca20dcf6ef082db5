// Package archive is the backup file: a region's state machines, packed, signed and summed.
//
//	reach-backup 1\n
//	the manifest, one line of JSON\n
//	the sections in the manifest's order, as one gzip stream
//	HMAC-SHA-256 of all the above, under a key of the region
//	SHA-256 of all the above
//
// The sum finds damage without any key. The signature shows that the region
// wrote the file, so that whoever stores backups cannot add an admin to one.
package archive

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	magic  = "reach-backup "
	format = 1

	// MaxBytes bounds a file, and MaxUnpacked what it holds.
	MaxBytes    = 1 << 30
	MaxUnpacked = 8 << 30
	// HeadBytes is enough of a file for [ReadManifest].
	HeadBytes = 4 << 10
)

// ErrDamaged marks a file that is not as it was written.
var ErrDamaged = errors.New("the backup is truncated or damaged; use another copy")

// Manifest describes a backup.
type Manifest struct {
	wire.BackupOrigin
	// Key is the [KeyID] of the key that signed it.
	Key      string    `json:"key"`
	Sections []section `json:"sections"`
}

type section struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

// KeyID names a key without giving it away.
func KeyID(key []byte) string { return hex.EncodeToString(sign(key, []byte("key id"))[:8]) }

func sign(key, body []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)
	return mac.Sum(nil)
}

// Pack returns the file that holds sections.
func Pack(origin wire.BackupOrigin, sections map[string][]byte, key []byte) ([]byte, error) {
	manifest := Manifest{BackupOrigin: origin, Key: KeyID(key)}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		manifest.Sections = append(manifest.Sections, section{name, int64(len(sections[name]))})
	}
	head, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	file := bytes.NewBuffer(fmt.Appendf(nil, "%s%d\n%s\n", magic, format, head))
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid, and a buffer takes every write.
	for _, s := range manifest.Sections {
		_, _ = packed.Write(sections[s.Name])
	}
	packed.Close()
	if file.Len()+2*sha256.Size > MaxBytes {
		return nil, fmt.Errorf("the backup would have %d bytes, and the limit is %d", file.Len(), MaxBytes)
	}
	return seal(file.Bytes(), key), nil
}

func seal(body, key []byte) []byte {
	signed := append(body, sign(key, body)...)
	sum := sha256.Sum256(signed)
	return append(signed, sum[:]...)
}

// ReadManifest reads the start of a file, and believes it.
func ReadManifest(head []byte) (Manifest, error) {
	manifest, _, err := split(head)
	return manifest, err
}

func split(file []byte) (manifest Manifest, rest []byte, err error) {
	rest, ok := bytes.CutPrefix(file, []byte(magic))
	if !ok {
		return manifest, nil, errors.New("this is not a backup, or it is damaged; give a file that `reach cluster backup` wrote")
	}
	lines := bytes.SplitN(rest, []byte("\n"), 3)
	version, err := strconv.ParseUint(string(lines[0]), 10, 16)
	if err == nil && version > format {
		return manifest, nil, fmt.Errorf("the backup has format version %d, which is newer than this release reads (%d); upgrade reach and the hubs", version, format)
	}
	if version != format || len(lines) < 3 || len(lines[1]) > HeadBytes || json.Unmarshal(lines[1], &manifest) != nil {
		return Manifest{}, nil, ErrDamaged
	}
	return manifest, lines[2], nil
}

// Check reads the manifest of a whole file, if its sum is right.
func Check(file []byte) (Manifest, error) {
	manifest, rest, err := split(file)
	if err != nil {
		return manifest, err
	}
	end := len(file) - sha256.Size
	if len(rest) < 2*sha256.Size || sha256.Sum256(file[:end]) != [sha256.Size]byte(file[end:]) {
		return Manifest{}, fmt.Errorf("its checksum does not match: %w", ErrDamaged)
	}
	return manifest, nil
}

// Unpack returns the sections of a file that is whole, and signed with key.
func Unpack(file, key []byte) (Manifest, map[string][]byte, error) {
	if _, err := Check(file); err != nil {
		return Manifest{}, nil, err
	}
	body := file[:len(file)-2*sha256.Size]
	if !hmac.Equal(sign(key, body), file[len(body):][:sha256.Size]) {
		return Manifest{}, nil, errors.New("the backup was changed after the region signed it; use another copy")
	}
	manifest, packed, err := split(body)
	if err != nil {
		return Manifest{}, nil, err
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return Manifest{}, nil, ErrDamaged
	}
	sections, room := map[string][]byte{}, int64(MaxUnpacked)
	for _, s := range manifest.Sections {
		if _, repeated := sections[s.Name]; repeated || s.Bytes < 0 || s.Bytes > room {
			return Manifest{}, nil, ErrDamaged
		}
		room -= s.Bytes
		data, err := io.ReadAll(io.LimitReader(unpacked, s.Bytes))
		if err != nil || int64(len(data)) != s.Bytes {
			return Manifest{}, nil, ErrDamaged
		}
		sections[s.Name] = data
	}
	if _, err := io.ReadFull(unpacked, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return Manifest{}, nil, ErrDamaged
	}
	return manifest, sections, nil
}
