package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

const (
	formatVersion = 1
	headName      = "head.json"
	// The head is padded to a size below one disk sector and overwritten in
	// place, which survives a crash and needs no free space.
	headSize = 256
)

// ErrFormat means that a folder was written in a format this build cannot read.
var ErrFormat = errors.New("unknown audit format: run the version of reach that wrote it, or a newer one")

// head pins both ends of the chain.
type head struct {
	Version int `json:"version"`
	// Retired is the last record that retention removed.
	Retired link `json:"retired"`
	// Flushed is a record known to be on disk. Later ones may follow it.
	Flushed link `json:"flushed"`
}

func readHead(dir string) (head, error) {
	path := filepath.Join(dir, headName)
	data, err := readSettled(path)
	if err != nil {
		return head{}, err
	}
	var h head
	err = json.Unmarshal(data, &h)
	if h.Version > formatVersion {
		return head{}, fmt.Errorf("%s: %w", path, ErrFormat)
	}
	if err != nil {
		return head{}, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// readSettled reads until two reads agree, as a running hub may be overwriting the file.
func readSettled(path string) ([]byte, error) {
	var previous []byte
	for {
		data, err := os.ReadFile(path)
		if err != nil || bytes.Equal(data, previous) {
			return data, err
		}
		previous = data
	}
}

// save overwrites the head. Unless durable, a crash may bring back an older
// one, which is harmless as long as only Flushed has moved.
func (h head) save(dir string, durable bool) error {
	h.Version = formatVersion
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, headName), os.O_WRONLY|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%-*s\n", headSize-1, data)
	if err == nil && durable {
		err = errors.Join(f.Truncate(headSize), f.Sync())
	}
	return errors.Join(err, f.Close())
}
