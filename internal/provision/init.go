package provision

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/strictfile"
)

// The identity that Init issues in each region. Hubs give it the admin role.
const (
	AdminName       = "admin"
	AdminGeneration = 1
)

const (
	caDir      = "ca"
	adminDir   = "admin"
	regionsDir = caDir + "/regions"
	layoutFile = caDir + "/layout.json"
	lockFile   = caDir + "/add.lock"
)

// Init carries out a plan and returns the hubs it made. It overwrites nothing
// but its own lists of hubs, and a failure leaves the folder as it was.
func Init(plan Plan) ([]Hub, error) {
	if err := plan.check(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(plan.Dir)
	if err != nil {
		return nil, err
	}
	s := &site{dir: dir, files: pki.Files{}, authorities: map[string]*identity.Authority{}}
	if plan.Add {
		return s.add(plan)
	}
	return s.found(plan)
}

// site is a federation's folder, with the files that are about to be added to it.
type site struct {
	dir         string
	layout      layout
	federation  *identity.Federation
	authorities map[string]*identity.Authority
	files       pki.Files
}

func (s *site) path(name string) string { return filepath.Join(s.dir, filepath.FromSlash(name)) }

func (s *site) exists(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

func (s *site) found(plan Plan) (hubs []Hub, err error) {
	if s.exists(layoutFile) {
		return nil, fmt.Errorf("a federation in %s: %w and is never overwritten; pass --add to extend it, or choose another folder", s.dir, fs.ErrExist)
	}
	s.layout.Version = layoutVersion
	if s.federation, err = identity.NewFederation(); err != nil {
		return nil, err
	}
	s.files.Add(caDir, s.federation.Files())
	if hubs, err = s.prepare(plan); err != nil {
		return nil, err
	}
	if s.files[layoutFile], s.files[hubsFile], err = s.lists(); err != nil {
		return nil, err
	}
	if _, err := s.files.Create(s.dir); err != nil {
		return nil, err
	}
	return hubs, nil
}

func (s *site) add(plan Plan) ([]Hub, error) {
	if !s.exists(layoutFile) {
		return nil, fmt.Errorf("%s: %w; --add needs the folder that the first `reach init` wrote", s.path(layoutFile), fs.ErrNotExist)
	}
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s.exists(nextDir) {
		return nil, errors.New("the CA is being rotated; add hubs after `reach ca rotate --finish`")
	}

	oldLayout, err := s.load()
	if err != nil {
		return nil, err
	}
	hubs, err := s.prepare(plan)
	if err != nil {
		return nil, err
	}
	newLayout, hubList, err := s.lists()
	if err != nil {
		return nil, err
	}
	undo, err := s.files.Create(s.dir)
	if err != nil {
		return nil, err
	}
	if err = atomicfile.Write(s.path(layoutFile), newLayout); err == nil {
		if err = atomicfile.Write(s.path(hubsFile), hubList); err == nil {
			return hubs, nil
		}
		err = errors.Join(err, atomicfile.Write(s.path(layoutFile), oldLayout))
	}
	undo()
	return nil, err
}

func (s *site) lock() (unlock func(), err error) {
	unlock, err = pki.Files{lockFile: nil}.Create(s.dir)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("another `reach init --add` or `reach ca rotate` is at work; if none is, remove %s", s.path(lockFile))
	}
	return unlock, err
}

// load reads the federation and its layout, and returns the layout as it is on disk.
func (s *site) load() (layoutJSON []byte, err error) {
	if layoutJSON, err = s.loadLayout(); err == nil {
		s.federation, err = identity.LoadFederation(s.path(caDir))
	}
	return layoutJSON, err
}

func (s *site) loadLayout() ([]byte, error) {
	path := s.path(layoutFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := strictfile.Decode(path, data, &s.layout); err != nil {
		return nil, err
	}
	if s.layout.Version != layoutVersion {
		return nil, fmt.Errorf("%s has version %d; use the release that wrote it, or a later one", path, s.layout.Version)
	}
	return data, nil
}

func (s *site) lists() (layoutJSON, hubsJSON []byte, err error) {
	if layoutJSON, err = encode(s.layout); err == nil {
		hubsJSON, err = encode(listHubs(s.dir, s.layout.Hubs))
	}
	return layoutJSON, hubsJSON, err
}
