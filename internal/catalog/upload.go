package catalog

import (
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// uploadTime is how long an upload may take, from its first part to its registration.
const uploadTime = 5 * time.Minute

// Connection is what an upload lives on. Its channel is closed when it ends.
type Connection <-chan struct{}

type uploadKey struct {
	connection Connection
	name       string
}

type upload struct {
	*transfer
	started time.Time
}

// uploads are the definitions of which some parts have arrived.
type uploads struct {
	mu   sync.Mutex
	open map[uploadKey]upload
}

// Upload adds a part to a definition. After a refusal, the upload is gone.
func (c *Catalog) Upload(caller *wire.Caller, connection Connection, part wire.UploadPart) error {
	if part.Upload == "" || len(part.Upload) > wire.MaxIDBytes {
		return wire.Refuse(wire.InvalidPayload, "give upload a name of 1 to %d bytes, the same in each part", wire.MaxIDBytes)
	}
	u, key := &c.uploads, uploadKey{connection, part.Upload}
	u.dropAbandoned()
	u.mu.Lock()
	defer u.mu.Unlock()
	if part.Offset == 0 {
		u.drop(key)
		started, err := c.startTransfer(caller)
		if err != nil {
			return err
		}
		if u.open == nil {
			u.open = map[uploadKey]upload{}
		}
		u.open[key] = upload{started, time.Now()}
	}
	open, known := u.open[key]
	if !known {
		return unknownUpload(part.Upload)
	}
	if part.Offset != len(open.data) {
		u.drop(key)
		return wire.Refuse(wire.Conflict, "the next part starts at offset %d, not %d; start again, and wait for each part's answer", len(open.data), part.Offset)
	}
	_, err := open.Write(part.Data)
	if err != nil {
		u.drop(key)
	}
	return err
}

// TakeUpload ends an upload and returns its text, which counts against the budget until done is called.
func (c *Catalog) TakeUpload(connection Connection, name string) (text []byte, done func(), err error) {
	u, key := &c.uploads, uploadKey{connection, name}
	u.mu.Lock()
	defer u.mu.Unlock()
	open, known := u.open[key]
	if !known {
		return nil, nil, unknownUpload(name)
	}
	delete(u.open, key)
	return open.data, open.end, nil
}

func unknownUpload(name string) error {
	return wire.Refuse(wire.Conflict, "this connection has no upload %.64q; start again from offset 0, and finish within %v", name, uploadTime)
}

func (u *uploads) drop(key uploadKey) {
	if open, known := u.open[key]; known {
		open.end()
		delete(u.open, key)
	}
}

// dropAbandoned runs whenever room is wanted, which spares a goroutine for each upload.
func (u *uploads) dropAbandoned() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for key, open := range u.open {
		select {
		case <-key.connection:
			u.drop(key)
		default:
			if time.Since(open.started) > uploadTime {
				u.drop(key)
			}
		}
	}
}
