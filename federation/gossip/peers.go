package gossip

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
)

const (
	peersFileName = "peers.json"
	peersFormat   = 1
	maxPeers      = 1024
)

type peersFile struct {
	Version int    `json:"version"`
	Peers   []peer `json:"peers"`
}

type peer struct {
	Region string `json:"region"`
	Node   string `json:"node"`
	Seen   string `json:"seen,omitempty"`  // where it was last a member
	Named  string `json:"named,omitempty"` // where its region's summary says it is
}

// peers remembers where each hub can be found, until its region drops it.
type peers struct {
	path string // empty keeps nothing on disk
	log  *quietLog

	mu    sync.Mutex
	known map[hubID]peer
	saved map[hubID]peer
}

func openPeers(dir string, log *quietLog) (*peers, error) {
	p := &peers{log: log, known: map[hubID]peer{}}
	if dir == "" {
		return p, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	p.path = filepath.Join(dir, peersFileName)
	// The file only supplements the seeds, so losing it must not stop a hub.
	if err := p.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.warn("", "ignoring remembered gossip peers; joining through the seeds", "file", p.path, "error", err)
	}
	return p, nil
}

func (p *peers) load() error {
	text, err := os.ReadFile(p.path)
	if err != nil {
		return err
	}
	var file peersFile
	if err := json.Unmarshal(text, &file); err != nil {
		return err
	}
	if file.Version != peersFormat {
		return fmt.Errorf("file has format %d and this release reads %d", file.Version, peersFormat)
	}
	for _, saved := range file.Peers {
		p.note(saved)
	}
	return nil
}

// note merges in the addresses that news has.
func (p *peers) note(news peer) {
	id := hubID{news.Region, news.Node}
	if old, known := p.known[id]; known || len(p.known) < maxPeers {
		news.Seen, news.Named = cmp.Or(news.Seen, old.Seen), cmp.Or(news.Named, old.Named)
		p.known[id] = news
	}
}

// update learns from the summaries and the living, and saves any change.
func (p *peers) update(alive []member, summaries []entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range summaries {
		region, hubs := e.summary.Region, e.summary.Hubs
		maps.DeleteFunc(p.known, func(id hubID, _ peer) bool {
			return id.region == region && len(hubs) > 0 && !slices.ContainsFunc(hubs, func(h Hub) bool { return h.Node == id.node })
		})
		for _, h := range hubs {
			p.note(peer{Region: region, Node: h.Node, Named: h.Gossip})
		}
	}
	for _, m := range alive {
		p.note(peer{Region: m.region, Node: m.node, Seen: m.addr.String()})
	}
	if p.path == "" || maps.Equal(p.known, p.saved) {
		return
	}
	if err := p.save(); err != nil {
		p.log.warn("", "cannot remember gossip peers", "file", p.path, "error", err)
		return
	}
	p.saved = maps.Clone(p.known)
}

func (p *peers) save() error {
	text, err := json.Marshal(peersFile{peersFormat, slices.Collect(maps.Values(p.known))})
	if err != nil {
		return err
	}
	draft := p.path + ".tmp"
	if err := os.WriteFile(draft, text, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, p.path)
}

// missing lists the addresses of the known hubs that are not alive.
func (p *peers) missing(alive []member) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	absent := maps.Clone(p.known)
	for _, m := range alive {
		delete(absent, m.hubID)
	}
	var addrs []string
	for _, hub := range absent {
		addrs = append(addrs, hub.Seen, hub.Named)
	}
	return slices.DeleteFunc(addrs, func(addr string) bool { return addr == "" })
}
