package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
)

// A snapshot is the magic, a format byte, the sections and a CRC-32 of all that.
// A section is a name and a body, each preceded by its length as a uvarint.
const (
	snapshotMagic  = "reach-snapshot"
	snapshotFormat = 1
	// ledgerSection is a name that no state machine can have.
	ledgerSection = ""
	// snapshotAfterBytes compacts a log of few but large entries, which Raft's
	// threshold, a count, would let grow to gigabytes.
	snapshotAfterBytes = 128 << 20
)

var errSnapshotDamaged = errors.New("the snapshot is damaged: empty this hub's data directory so that it rejoins")

// Snapshot compacts the log now. The node also does so by itself as the log grows.
func (n *Node) Snapshot() error {
	if err := n.raft.Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return fmt.Errorf("take a snapshot: %w", err)
	}
	return nil
}

func (n *Node) snapshotWhenLarge() {
	large := func() bool { return n.fsm.logBytes.Load() > snapshotAfterBytes }
	for n.fsm.progress.until(n.ctx, large) == nil && n.ctx.Err() == nil {
		if err := n.Snapshot(); err != nil {
			n.quiet.warn("cannot compact the log", "error", err)
			sleep.For(n.ctx, rpcTimeout)
		}
	}
}

// Snapshot implements raft.FSM.
func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if f.halted != nil {
		return nil, f.halted
	}
	f.logBytes.Store(0)
	saved := f.ledger.capture()
	s := snapshot{ledgerSection: func(w io.Writer) error { return json.MarshalWrite(w, saved) }}
	for name, machine := range f.machines {
		s[name] = machine.Snapshot()
	}
	return s, nil
}

// Restore implements raft.FSM.
func (f *fsm) Restore(r io.ReadCloser) error {
	if f.halted == nil {
		if err := f.restore(r); err != nil {
			f.halt(fmt.Errorf("cannot restore a snapshot: %w", err))
		}
	}
	return f.halted
}

func (f *fsm) restore(r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	sections, err := decodeSnapshot(data)
	if err != nil {
		return err
	}
	var saved ledger
	if err := json.Unmarshal(sections[ledgerSection], &saved); err != nil {
		return err
	}
	delete(sections, ledgerSection)
	for name, body := range sections {
		if _, err := f.machine(name); err != nil && len(body) > 0 {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.machines)) {
		if err := f.machines[name].Restore(bytes.NewReader(sections[name])); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	f.ledger.restore(saved)
	f.advance(saved.Applied)
	f.progress.notify()
	return nil
}

// snapshot holds the writer of each section, by name.
type snapshot map[string]func(io.Writer) error

// Persist implements raft.FSMSnapshot. Raft closes or cancels the sink.
func (s snapshot) Persist(sink raft.SnapshotSink) error { return s.encode(sink) }

// Release implements raft.FSMSnapshot.
func (snapshot) Release() {}

func (s snapshot) encode(w io.Writer) error {
	sum := crc32.NewIEEE()
	summed := io.MultiWriter(w, sum)
	if _, err := summed.Write(append([]byte(snapshotMagic), snapshotFormat)); err != nil {
		return err
	}
	var body bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(s)) {
		body.Reset()
		if err := s[name](&body); err != nil {
			return fmt.Errorf("section %q: %w", name, err)
		}
		head := append(binary.AppendUvarint(nil, uint64(len(name))), name...)
		head = binary.AppendUvarint(head, uint64(body.Len()))
		if _, err := io.Copy(summed, io.MultiReader(bytes.NewReader(head), &body)); err != nil {
			return err
		}
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}

func decodeSnapshot(data []byte) (map[string][]byte, error) {
	rest, ok := bytes.CutPrefix(data, []byte(snapshotMagic))
	if !ok || len(rest) < 1+crc32.Size {
		return nil, errSnapshotDamaged
	}
	if rest[0] != snapshotFormat {
		return nil, formatError("the snapshot", uint64(rest[0]), snapshotFormat)
	}
	end := len(data) - crc32.Size
	if crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errSnapshotDamaged
	}
	sections := map[string][]byte{}
	for rest = rest[1 : len(rest)-crc32.Size]; len(rest) > 0; {
		var fields [2][]byte
		for i := range fields {
			size, width := binary.Uvarint(rest)
			if width <= 0 || size > uint64(len(rest)-width) {
				return nil, errSnapshotDamaged
			}
			fields[i], rest = rest[width:][:size], rest[width:][size:]
		}
		sections[string(fields[0])] = fields[1]
	}
	return sections, nil
}
