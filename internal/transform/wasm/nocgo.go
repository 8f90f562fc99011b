//go:build !cgo

package wasm

import (
	"context"
	"errors"
	"io"

	"github.com/leatstream/leat/internal/transform"
)

var errNoCgo = errors.New("this build of leat cannot run WebAssembly SmartModules; build it with CGO_ENABLED=1")

type host struct{}

func newHost(Limits, *budget) (*host, error) { return &host{}, nil }

func (*host) compile(context.Context, []byte) (transform.Module, error) {
	return nil, errNoCgo
}

// ServeCompiler fails, since this build has no compiler.
func ServeCompiler(io.Reader, io.Writer) error { return errNoCgo }
