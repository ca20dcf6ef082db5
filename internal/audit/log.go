package audit

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Defaults for the zero values in a [Config].
const (
	DefaultMaxAge   = 30 * 24 * time.Hour
	DefaultMaxBytes = 4 << 30
	DefaultReserve  = 256 << 20
)

const (
	typicalLine = 1 << 10
	// maxPooledLine keeps the buffers of large samples out of the pool.
	maxPooledLine = 64 << 10
)

// Causes that [Log.Err] reports, beside errors from the file system.
var (
	ErrLowDisk = errors.New("free disk space is below the reserve")
	ErrClosed  = errors.New("the audit log is closed")
)

// Config describes a log. Only Dir is required.
type Config struct {
	// Dir is created if need be. Only one Log may have it open.
	Dir         string
	Hub, Region string
	// The oldest segments are removed when older than MaxAge, or while all
	// segments together exceed MaxBytes. Indexes add about 2%.
	MaxAge   time.Duration
	MaxBytes int64
	// Reserve is the free disk space, in bytes, left for Raft.
	Reserve int64
	Logger  *slog.Logger
	// OnHang, if set, is told that the disk hangs. The log then takes no more records.
	OnHang func(error)

	freeSpace func(dir string) (uint64, error)
}

// Log is one hub's audit log. It is safe for concurrent use.
type Log struct {
	cfg     Config
	origin  []byte
	buffers sync.Pool
	flood   *flood
	queue   *queue
	fault   atomic.Pointer[error]

	mu        sync.Mutex // guards the fields below, and is held across disk writes
	store     *store
	batch     []byte // last taken from the queue
	unwritten []byte // the part of batch that the store has yet to accept

	rebuilding sync.Mutex // one index is rebuilt at a time

	stop  chan struct{}
	close func() error
}

// Open opens or creates the log in cfg.Dir, repairing a torn last line.
func Open(cfg Config) (*Log, error) {
	if cfg.Dir == "" {
		return nil, errors.New("audit: no folder is set")
	}
	if cfg.MaxAge < 0 || cfg.MaxBytes < 0 || cfg.Reserve < 0 {
		return nil, errors.New("audit: the age, size and reserve must not be negative; leave one out for its default")
	}
	cfg.MaxAge = cmp.Or(cfg.MaxAge, DefaultMaxAge)
	cfg.MaxBytes = cmp.Or(cfg.MaxBytes, DefaultMaxBytes)
	cfg.Reserve = cmp.Or(cfg.Reserve, DefaultReserve)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	if cfg.freeSpace == nil {
		cfg.freeSpace = freeSpace
	}
	store, headLost, err := openStore(cfg)
	if err != nil {
		return nil, fmt.Errorf("open the audit log: %w", err)
	}
	l := &Log{
		cfg:     cfg,
		origin:  appendOrigin(nil, cfg.Hub, cfg.Region),
		buffers: sync.Pool{New: func() any { return new(make([]byte, 0, typicalLine)) }},
		flood:   newFlood(),
		queue:   newQueue(),
		store:   store,
		stop:    make(chan struct{}),
	}
	l.setFault(l.checkReserve())
	if headLost {
		// The new head would otherwise hide that the old one went missing.
		const detail = "the head file was missing or damaged, so a loss of the newest records would not show"
		cfg.Logger.Warn("audit: "+detail, "dir", cfg.Dir)
		l.Write(&Record{Action: "audit.head_lost", Target: headName, Status: "ok", Detail: detail})
	}
	var writer sync.WaitGroup
	writer.Go(l.run)
	l.close = sync.OnceValue(func() error {
		l.queue.close()
		close(l.stop)
		writer.Wait()
		return l.shutDown()
	})
	return l, nil
}

// Write records r, keeping no reference to it. The record is on disk within 100 ms.
//
// When the disk falls behind, Write waits rather than lose a call. While Err
// is set, refusals are only counted and admin actions never wait.
func (l *Log) Write(r *Record) {
	if r.isRefusal() && l.flood.absorb(r, l.Err() != nil) {
		return
	}
	buffer := l.buffers.Get().(*[]byte)
	*buffer = appendRecord((*buffer)[:0], r, l.origin)
	if !l.queue.put(*buffer, r.isAction()) {
		stamp, trace, _ := lineKeys(*buffer)
		l.cfg.Logger.Error("audit record lost: the log is closed or cannot write",
			"ts", string(stamp), "trace_id", string(trace), "admin_action", r.isAction())
	}
	if cap(*buffer) <= maxPooledLine {
		l.buffers.Put(buffer)
	}
}

// Err says why no more calls should be accepted: the log cannot write, or the
// disk is down to its reserve. It clears by itself and takes no lock.
func (l *Log) Err() error {
	if fault := l.fault.Load(); fault != nil {
		return *fault
	}
	if l.queue.stalled.Load() && l.queue.full.Load() {
		return ErrStalled
	}
	return nil
}

// Close flushes the log and releases any Write that is waiting.
func (l *Log) Close() error { return l.close() }
