//go:build !linux

package cluster

// holdRoom does nothing: only Linux sets blocks aside beyond the end of a file.
func holdRoom(string) {}
