//go:build unix

package audit

import "golang.org/x/sys/unix"

// freeSpace returns the bytes that this process may still write under dir.
func freeSpace(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
