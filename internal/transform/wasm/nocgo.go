//go:build !cgo

package wasm

import (
	"context"
	"errors"

	"github.com/leatstream/leat/internal/transform"
)

type host struct{}

func newHost(Limits) (*host, error) { return &host{}, nil }

func (*host) compile(context.Context, []byte) (transform.Module, error) {
	return nil, errors.New("this build of leat cannot run WebAssembly SmartModules; build it with CGO_ENABLED=1")
}
