// Package version says which leat this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// packaged is set by the linker in `make dist`.
var packaged string

// Release is the package's version, or the one that the Go toolchain took from the
// module's tag or commit.
func Release() string {
	var built string
	if build, ok := debug.ReadBuildInfo(); ok {
		built = build.Main.Version
	}
	return cmp.Or(packaged, built, "(devel)")
}
