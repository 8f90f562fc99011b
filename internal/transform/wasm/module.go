//go:build cgo

package wasm

import (
	"context"
	"fmt"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

// kind has the three names of a kind of module.
type kind struct {
	name   transform.Kind
	wire   abi.Kind
	export string
}

// kinds is in order of precedence, for a module that exports several.
var kinds = []kind{
	{transform.Filter, abi.Filter, "filter"},
	{transform.Map, abi.Map, "map"},
	{transform.FilterMap, abi.FilterMap, "filter_map"},
	{transform.ArrayMap, abi.ArrayMap, "array_map"},
	{transform.Aggregate, abi.Aggregate, "aggregate"},
}

// oneToOne reports whether every record has exactly one result.
func (k kind) oneToOne() bool { return k.wire == abi.Map || k.wire == abi.Aggregate }

type importName struct{ module, field string }

var copyRecords = importName{"env", "copy_records"}

// module is a compiled SmartModule. It does not change once Compile has returned it.
type module struct {
	host         *host
	native       *wasmtime.Module
	kind         kind
	imports      []importName
	initialBytes int64
	version      abi.Version
	canFree      int32 // 1 if the driver can free the guest's outputs

	rewindable bool     // its memory and globals are all of an instance's state
	globals    []string // the export names of the mutable ones
}

func (m *module) Kind() transform.Kind { return m.kind.name }

func (m *module) Open(ctx context.Context, setup transform.Setup) (transform.Step, error) {
	sorted, err := abi.NewParams(setup.Params)
	if err != nil {
		return nil, err
	}
	i, err := m.start(ctx, m.host.budget.admit)
	if err != nil {
		return nil, err
	}
	if err := i.init(ctx, sorted); err != nil {
		i.close()
		return nil, err
	}
	return newStep(i, sorted), nil
}

func (i *instance) init(ctx context.Context, params abi.Params) error {
	version := i.module.version
	reply, err := i.callOnce(ctx, entryInit, version, func(dst []byte) []byte { return params.Append(dst, version) })
	if err != nil {
		return err
	}
	if reply.status >= 0 {
		return i.settle(0)
	}
	if hint, err := abi.DecodeHint(reply.output); err == nil && reply.status == abi.StatusInitRefused {
		return fmt.Errorf("its init failed: %s", oneLine(hint))
	}
	return fmt.Errorf("its init returned %v", reply.status)
}
