// Package version says which release a program is.
package version

import (
	"cmp"
	"runtime/debug"
)

// stamp is set by the linker, in deploy/release.sh and deploy/Dockerfile.
var stamp string

// Current returns the stamped version, else the one that the go command derives from the tag or commit.
func Current() string {
	var derived string
	if info, ok := debug.ReadBuildInfo(); ok {
		derived = info.Main.Version
	}
	return cmp.Or(stamp, derived, "(devel)")
}
