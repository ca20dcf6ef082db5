//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/agent-reach/reach/e2e/testbed"
)

const diskBytes = 1 << 30

// addDisk mounts a new file system, and links the hub's data folder to a folder on it.
func (l *Lab) addDisk(m *machine) error {
	disk := filepath.Join(l.dir, m.name)
	image := disk + ".img"
	if err := errors.Join(os.Mkdir(disk, 0o700), run("", "mkfs.ext4", "-q", "-m0", "-Jsize=8", "-N4096", image, fmt.Sprint(diskBytes>>10, "k"))); err != nil {
		return err
	}
	// The loop device keeps the image until it is unmounted, and is then freed.
	if err := errors.Join(run("", "mount", "-o", "loop", image, disk), os.Remove(image)); err != nil {
		return err
	}
	m.disk = disk
	l.fixtures = append(l.fixtures, func() error { return syscall.Unmount(disk, syscall.MNT_DETACH) })
	data := filepath.Join(disk, "data")
	return errors.Join(os.Mkdir(data, 0o700), os.Symlink(data, m.dataDir))
}

// diskOf is strict, because freezing or filling any other file system would harm the real machine.
func (l *Lab) diskOf(h *testbed.Hub) (string, error) {
	if disk := l.machines[h.Node].disk; disk != "" {
		return disk, nil
	}
	return "", errors.New("a disk fault needs Options.Disks")
}

// HangDisk makes every write to a hub's disk block. A process that is caught in one
// cannot end, even by [testbed.Hub.Kill], until the fault is undone.
func (l *Lab) HangDisk(h *testbed.Hub) (Undo, error) {
	disk, err := l.diskOf(h)
	if err != nil {
		return nil, err
	}
	// The keeper thaws the disk when its input ends, which it does however this process dies.
	keeper := testbed.Command("sh", "-c", `trap '' HUP INT TERM PIPE; fsfreeze --freeze "$0" || exit; echo; read _; fsfreeze --unfreeze "$0"`, disk)
	keeper.SysProcAttr, keeper.Stderr = &syscall.SysProcAttr{Setsid: true}, os.Stderr
	hold, inErr := keeper.StdinPipe()
	frozen, outErr := keeper.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, err
	}
	thaw := func() error { return errors.Join(hold.Close(), keeper.Wait()) }
	if _, err := io.ReadFull(frozen, make([]byte, 1)); err != nil {
		return nil, fmt.Errorf("fsfreeze: %w", errors.Join(err, thaw()))
	}
	return l.fault(nil, thaw)
}

// FillDisk takes all the free space of a hub's disk.
func (l *Lab) FillDisk(h *testbed.Hub) (Undo, error) {
	disk, err := l.diskOf(h)
	if err != nil {
		return nil, err
	}
	ballast, err := os.CreateTemp(disk, "ballast")
	if err != nil {
		return nil, err
	}
	defer ballast.Close()
	for size, step := int64(0), int64(diskBytes); step > 0 && err == nil; {
		if err = syscall.Fallocate(int(ballast.Fd()), 0, size, step); errors.Is(err, syscall.ENOSPC) {
			step, err = step/2, nil
		} else if errors.Is(err, syscall.EINTR) {
			err = nil
		} else {
			size += step
		}
	}
	return l.fault(err, func() error { return os.Remove(ballast.Name()) })
}
