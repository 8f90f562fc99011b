//go:build !wasm

package smartmodule

import "embed"

// Source is the SDK's own source, which `leat sm new` copies into a project.
// It is not part of a module.
//
//go:embed *.go */*.go internal/*/*.go
var Source embed.FS
