package provision

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
)

const (
	// nextDir has the shape of caDir, and exists from the start of a rotation to its finish.
	nextDir = caDir + "/next"
	// spareDir is nextDir while that is being written or removed.
	spareDir        = caDir + "/.next"
	endorsementFile = "endorsement.sig"
)

// ErrNoRotation means that no rotation has begun in a folder.
var ErrNoRotation = errors.New("no rotation is under way")

// Rotation is the keys that are to replace those of a federation's folder.
type Rotation struct {
	Regions     []string
	Next        *identity.Federation
	Authorities map[string]*identity.Authority
	// Endorsement is the old root's signature on the new.
	Endorsement []byte

	site *site
}

// OpenRotation returns the rotation that is under way in dir. If there is none
// and begin is set, it makes and saves the keys of a new one.
func OpenRotation(dir string, begin bool) (*Rotation, error) {
	s := &site{dir: dir}
	if !s.exists(layoutFile) {
		return nil, fmt.Errorf("%s: %w; --dir must be the folder that `reach init` wrote", s.path(layoutFile), fs.ErrNotExist)
	}
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if _, err := s.loadLayout(); err != nil {
		return nil, err
	}
	r := &Rotation{site: s, Authorities: map[string]*identity.Authority{}}
	for _, hub := range s.layout.Hubs {
		if !slices.Contains(r.Regions, hub.Region) {
			r.Regions = append(r.Regions, hub.Region)
		}
	}
	if !s.exists(nextDir) {
		if !begin {
			return nil, fmt.Errorf("%w in %s; begin one with `reach ca rotate`", ErrNoRotation, dir)
		}
		if err := r.begin(); err != nil {
			return nil, err
		}
	}
	return r, r.load()
}

func (r *Rotation) begin() error {
	s := r.site
	old, err := identity.LoadFederation(s.path(caDir))
	if err != nil {
		return err
	}
	next, endorsement, err := old.Successor()
	if err != nil {
		return err
	}
	r.Next = next
	for _, region := range r.Regions {
		authority, err := old.LoadAuthority(s.path(regionsDir + "/" + region))
		if err != nil {
			return err
		}
		if r.Authorities[region], err = next.Succeed(authority); err != nil {
			return err
		}
	}
	files := r.files()
	files[endorsementFile] = endorsement
	if err := os.RemoveAll(s.path(spareDir)); err != nil {
		return err
	}
	if _, err := files.Create(s.path(spareDir)); err != nil {
		return err
	}
	return os.Rename(s.path(spareDir), s.path(nextDir))
}

func (r *Rotation) load() (err error) {
	dir := r.site.path(nextDir)
	if r.Next, err = identity.LoadFederation(dir); err != nil {
		return err
	}
	for _, region := range r.Regions {
		if r.Authorities[region], err = r.Next.LoadAuthority(filepath.Join(dir, "regions", region)); err != nil {
			return err
		}
	}
	r.Endorsement, err = os.ReadFile(filepath.Join(dir, endorsementFile))
	return err
}

func (r *Rotation) files() pki.Files {
	files := r.Next.Files()
	for region, authority := range r.Authorities {
		files.Add("regions/"+region, authority.Files())
	}
	return files
}

// Complete puts the new keys in place of the old. If it is cut short, the rotation is still under way.
func (r *Rotation) Complete() error {
	s := r.site
	for name, data := range r.files() {
		if err := atomicfile.Write(s.path(caDir+"/"+name), data); err != nil {
			return err
		}
	}
	if err := os.Rename(s.path(nextDir), s.path(spareDir)); err != nil {
		return err
	}
	return os.RemoveAll(s.path(spareDir))
}
