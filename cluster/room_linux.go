package cluster

import (
	"os"

	"golang.org/x/sys/unix"
)

// holdRoom has the file system set blocks aside for the log's next writes,
// without changing its size. Where it cannot, the log does without.
func holdRoom(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, info.Size()+logRoom)
	}
}
