//go:build linux

package lab

import (
	"encoding/binary"
	"errors"
	"os"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// clockVariable names a file that holds a machine's offset from the true time, in seconds.
const clockVariable = "LAB_CLOCK"

// SkewableClock returns the patches for [testbed.BuildPatched] that make a program obey [Lab.Skew].
// They change Go's time package, so the first such build compiles everything anew.
func SkewableClock() []testbed.Patch {
	const now = "func Now() Time {\n\tsec, nsec, mono := runtimeNow()\n"
	return []testbed.Patch{
		{Package: "time", File: "time.go", Old: now, New: now + "\tsec += skew()\n"},
		{Package: "time", File: "skew.go", New: `package time

import (
	"syscall"
	"unsafe"
)

var skewFile = func() []byte {
	path, _ := syscall.Getenv("` + clockVariable + `")
	fd, _ := syscall.Open(path, syscall.O_RDONLY, 0)
	defer syscall.Close(fd)
	mapped, _ := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	return mapped
}()

func skew() int64 {
	if skewFile == nil {
		return 0
	}
	return *(*int64)(unsafe.Pointer(&skewFile[0]))
}
`},
	}
}

// Skew steps the wall clock of a hub's machine, in whole seconds; undoing it steps the clock back.
// The monotonic clock runs on, as on a real machine. The hub must be built with [SkewableClock].
func (l *Lab) Skew(h *testbed.Hub, offset time.Duration) (Undo, error) {
	m := l.machines[h.Node]
	return l.fault(m.setClock(offset), func() error { return m.setClock(0) })
}

// setClock writes in place, because running programs have the file mapped.
func (m *machine) setClock(offset time.Duration) error {
	file, err := os.OpenFile(m.clock, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(file, binary.NativeEndian, int64(offset/time.Second)), file.Close())
}
