package audit

// FreeSpace returns the bytes that may still be written on the log's disk, its reserve included.
func (l *Log) FreeSpace() (uint64, error) { return l.cfg.freeSpace(l.cfg.Dir) }
