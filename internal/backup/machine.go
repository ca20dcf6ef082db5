package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/backup/archive"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// Name is the machine's name in the region's log.
const Name = "restore"

// format is that of commands and snapshots. Each is a line of JSON, and then raw bytes of a file.
const format = 1

// command holds one change.
type command struct {
	Format int `json:"format"`
	// Part is followed by its data.
	Part   *wire.BackupPart `json:"part,omitzero"`
	Drop   string           `json:"drop,omitempty"`
	Merge  *merge           `json:"merge,omitzero"`
	Recall *recall          `json:"recall,omitzero"`
	Adopt  *registry.Holder `json:"adopt,omitzero"`
}

// recall is one region's word on this one.
type recall struct {
	Region string `json:"region"`
	registry.Recall
}

// memory is what the machine stores beside the file.
type memory struct {
	Format int `json:"format"`
	// Upload names the file that is arriving.
	Upload string `json:"upload,omitempty"`
	// Forgetful is set from the first restore or recovery on: the region may
	// have issued and revoked credentials that it no longer knows of.
	Forgetful bool `json:"forgetful,omitzero"`
	// Heard are the regions that have told what they remember, since the last one.
	Heard []string `json:"heard,omitempty"`
}

// Machine is the state machine that restores the others.
type Machine struct {
	region string
	state  State
	key    []byte

	mu sync.Mutex
	memory
	// file only grows, so a snapshot can share it.
	file []byte
	// merged is the last restore that this hub applied, for a proposer whose wait it outlasted.
	merged struct {
		upload string
		result []byte
	}
}

// NewMachine returns the machine for a region's state, and the key that signs its backups.
func NewMachine(region string, state State, key []byte) *Machine {
	return &Machine{region: region, state: state, key: key}
}

// result is what a command gives its proposer.
type result struct {
	Restored wire.Restored `json:"restored,omitzero"`
	Refusal  *wire.Error   `json:"refusal,omitzero"`
}

// Apply runs one command. An error means that it is not understood and the hub must stop.
func (m *Machine) Apply(index uint64, encoded []byte) ([]byte, error) {
	var c command
	data, err := decode(encoded, &c, &c.Format)
	if err != nil {
		return nil, err
	}
	var out result
	switch {
	case c.Part != nil:
		out.Refusal = m.extend(c.Part.Name, c.Part.Offset, data)
	case c.Drop != "":
		m.drop(c.Drop)
	case c.Merge != nil:
		return m.merge(index, c.Merge)
	case c.Recall != nil:
		out.Refusal = m.recall(index, c.Recall)
	case c.Adopt != nil:
		out.Refusal = m.state.Registry.Adopt(index, *c.Adopt)
	default:
		return nil, errors.New("a restore command holds no change that this release knows; upgrade this hub")
	}
	return json.Marshal(out)
}

func encode(head any, data []byte) ([]byte, error) {
	line, err := json.Marshal(head)
	return slices.Concat(line, []byte("\n"), data), err
}

func decode(encoded []byte, head any, version *int) (data []byte, err error) {
	line, data, _ := bytes.Cut(encoded, []byte("\n"))
	if err := json.Unmarshal(line, head, json.RejectUnknownMembers(true)); err != nil || *version != format {
		return nil, fmt.Errorf("a record of a restore, of format %d, is not understood, so upgrade this hub: %w", *version, errors.Join(err, errors.ErrUnsupported))
	}
	return data, nil
}

// extend adds a part to the file. A first part displaces any other upload.
func (m *Machine) extend(upload string, offset int, data []byte) *wire.Error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if offset == 0 {
		m.Upload, m.file = upload, nil
	}
	switch {
	case upload != m.Upload:
		return noUpload(upload)
	case offset != len(m.file):
		return wire.Refuse(wire.Conflict, "the next part starts at offset %d, not %d; wait for each part's answer", len(m.file), offset)
	case offset+len(data) > archive.MaxBytes:
		m.Upload, m.file = "", nil
		return wire.Refuse(wire.TooLarge, "a backup has at most %d bytes", archive.MaxBytes)
	}
	m.file = append(m.file, data...)
	return nil
}

func noUpload(name string) *wire.Error {
	return wire.Refuse(wire.Conflict, "the region holds no upload %.64q: it took too long, or another restore has begun; start again", name)
}

func (m *Machine) drop(upload string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if upload == m.Upload {
		m.Upload, m.file = "", nil
	}
}

func (m *Machine) recall(index uint64, r *recall) *wire.Error {
	if spared := m.state.Registry.Recall(index, r.Recall); spared != "" {
		return wire.Refuse(wire.Conflict, "region %s knows %s as revoked, but that is the last admin; "+
			"make another with `reach auth issue NAME --role admin`", r.Region, spared)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.Heard, r.Region) {
		m.Heard = append(slices.Clip(m.Heard), r.Region)
	}
	return nil
}

func (m *Machine) current() (memory, []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.memory, m.file
}

// Snapshot is empty in a region that was never restored, which hubs without this machine can then read.
func (m *Machine) Snapshot() func(io.Writer) error {
	saved, file := m.current()
	return func(w io.Writer) error {
		if saved.Upload == "" && !saved.Forgetful {
			return nil
		}
		saved.Format = format
		head, err := encode(saved, nil)
		if err == nil {
			_, err = io.Copy(w, io.MultiReader(bytes.NewReader(head), bytes.NewReader(file)))
		}
		return err
	}
}

// Restore replaces the machine's own state with a snapshot's.
func (m *Machine) Restore(r io.Reader) error {
	var saved memory
	file, err := io.ReadAll(r)
	if err == nil && len(file) > 0 {
		file, err = decode(file, &saved, &saved.Format)
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.memory, m.file = saved, file
	return nil
}
