package provision

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/internal/atomicfile"
)

const removedDir = "removed"

// RetireRegion takes a region out of the federation's folder, so that a rotation
// no longer waits for it and its name can be given to a new one. Its keys, hub
// folders and credentials are moved to the folder returned, which is empty if
// dir has no such region. A run that fails can be repeated.
func RetireRegion(dir, region string) (movedTo string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	s := &site{dir: dir}
	if !s.exists(layoutFile) {
		return "", fmt.Errorf("%s: %w; --dir must be the folder that `reach init` wrote", s.path(layoutFile), fs.ErrNotExist)
	}
	unlock, err := s.lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := s.loadLayout(); err != nil || len(s.layout.region(region)) == 0 {
		return "", err
	}
	if movedTo, err = s.moveAside(region); err != nil {
		return "", err
	}
	s.layout.Hubs = slices.DeleteFunc(s.layout.Hubs, func(h placement) bool { return h.Region == region })
	layoutJSON, hubsJSON, err := s.lists()
	if err == nil {
		err = atomicfile.Write(s.path(hubsFile), hubsJSON)
	}
	if err == nil {
		err = atomicfile.Write(s.path(layoutFile), layoutJSON)
	}
	return movedTo, err
}

func (s *site) moveAside(region string) (string, error) {
	aside := path.Join(removedDir, region)
	for n := 2; s.exists(aside); n++ {
		aside = fmt.Sprintf("%s/%s.%d", removedDir, region, n)
	}
	if err := os.MkdirAll(s.path(aside), 0o700); err != nil {
		return "", err
	}
	moves := map[string]string{path.Join(regionsDir, region): caDir, path.Join(adminDir, region): adminDir, path.Join(helmDir, region): helmDir}
	for _, hub := range s.layout.region(region) {
		moves[hub.Node] = hub.Node
	}
	for from, to := range moves {
		if err := os.Rename(s.path(from), s.path(path.Join(aside, to))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return s.path(aside), nil
}
