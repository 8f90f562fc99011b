//go:build cgo

package wasm

import (
	"context"
	"errors"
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

var (
	copyRecords   = importName{"env", "copy_records"}
	fdWriteImport = importName{wasiModule, "fd_write"}
)

// module is a compiled SmartModule. It does not change once Compile has returned it.
type module struct {
	host         *host
	native       *wasmtime.Module
	kind         kind
	looksBack    bool
	imports      []importName
	initialBytes int64
	version      abi.Version
	canFree      int32 // 1 if the driver can free the guest's outputs
	leaks        bool  // they need freeing, and it cannot

	rewindable bool     // its memory and globals are all of an instance's state
	globals    []string // the export names of the mutable ones
}

func (m *module) Kind() transform.Kind { return m.kind.name }

func (m *module) Open(ctx context.Context, setup transform.Setup) (transform.Step, error) {
	sorted, err := abi.NewParams(setup.Params)
	if err != nil {
		return nil, err
	}
	p := &printer{log: setup.Log}
	defer p.flush()
	i, err := m.ready(ctx, m.host.budget.admit, sorted, p)
	if err != nil {
		return nil, err
	}
	s := newStep(i, sorted, setup.Stateless)
	if m.looksBack {
		return learner{s}, nil
	}
	return s, nil
}

// ready returns an instance that has accepted its parameters.
func (m *module) ready(ctx context.Context, claim claim, params abi.Params, p *printer) (*instance, error) {
	i, err := m.start(ctx, claim, p)
	if err != nil {
		return nil, err
	}
	if err = i.init(ctx, params); err == nil && m.version == abi.Legacy {
		err = i.tryEmptyInput(ctx, params) // the oldest modules have no init to refuse them
	}
	if err != nil {
		i.close()
		return nil, err
	}
	return i, nil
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

func (i *instance) tryEmptyInput(ctx context.Context, params abi.Params) error {
	m := i.module
	reply, err := i.callOnce(ctx, entryTransform, m.version, func(dst []byte) []byte {
		return (&abi.Input{Params: params}).Append(dst, m.kind.wire, m.version)
	})
	switch {
	case err != nil || reply.status == 0:
		return err
	case reply.status == abi.StatusBadParams:
		return errors.New("it refused its parameters; check their names and values")
	}
	return fmt.Errorf("it answered an empty input with %v", reply.status)
}
