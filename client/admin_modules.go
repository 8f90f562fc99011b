package client

import (
	"context"
	"crypto/rand"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Module is a SmartModule stored in the cluster.
type Module struct {
	Name string
	// Kind is filter, map, filter-map, array-map or aggregate.
	Kind string
	// Hash is the SHA-256 of its bytes, in hex.
	Hash      string
	Size      int64
	Stateless bool
	// Description and Params are as its author declared them.
	Description string
	Params      []ModuleParam
}

// A ModuleParam is a parameter that a module takes. A chain does not open without
// those that are not optional.
type ModuleParam struct {
	Name, Description string
	Optional          bool
}

func newModule(m *leatv1.Module) Module {
	module := Module{Name: m.GetName(), Kind: m.GetKind(), Hash: m.GetHash(), Size: m.GetSizeBytes(), Stateless: m.GetStateless(), Description: m.GetDescription()}
	for _, param := range m.GetParams() {
		module.Params = append(module.Params, ModuleParam{param.GetName(), param.GetDescription(), param.GetOptional()})
	}
	return module
}

// A ModuleOption is a setting of a new SmartModule.
type ModuleOption func(*leatv1.CreateModuleRequest)

// Stateless declares that the module keeps nothing from one record to the next.
func Stateless() ModuleOption {
	return func(r *leatv1.CreateModuleRequest) { r.Stateless = true }
}

// Replace lets the module take the place of one with the same name.
func Replace() ModuleOption {
	return func(r *leatv1.CreateModuleRequest) { r.Replace = true }
}

// ModuleDescription says what the module does.
func ModuleDescription(text string) ModuleOption {
	return func(r *leatv1.CreateModuleRequest) { r.Description = text }
}

// ModuleParams declares parameters that the module takes.
func ModuleParams(params ...ModuleParam) ModuleOption {
	return func(r *leatv1.CreateModuleRequest) {
		for _, param := range params {
			r.Params = append(r.Params, &leatv1.Parameter{Name: param.Name, Description: param.Description, Optional: param.Optional})
		}
	}
}

// CreateModule stores a compiled SmartModule as [GROUP/]NAME[@VERSION], or returns ErrInvalidModule.
func (a *Admin) CreateModule(ctx context.Context, name string, wasm []byte, options ...ModuleOption) error {
	if err := checkModuleSize(name, wasm); err != nil {
		return err
	}
	request := &leatv1.CreateModuleRequest{RequestId: rand.Text(), Name: name, Wasm: wasm}
	for _, option := range options {
		option(request)
	}
	_, err := command(ctx, a.client, leatv1.AdminClient.CreateModule, request)
	return err
}

// checkModuleSize spares an upload that would be refused.
func checkModuleSize(name string, wasm []byte) error {
	if len(wasm) > wire.MaxModuleSize {
		return wire.TooLarge.Errorf("smartmodule %q has %d bytes, and the limit is %d", name, len(wasm), wire.MaxModuleSize)
	}
	return nil
}

// Modules lists the stored SmartModules by name.
func (a *Admin) Modules(ctx context.Context) ([]Module, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListModules, &leatv1.ListModulesRequest{})
	return convert(response.GetModules(), newModule), err
}

// Module finds a stored SmartModule, or returns ErrModuleNotFound. The reference may
// leave out the group, if only one has that name, and the version, for the highest.
func (a *Admin) Module(ctx context.Context, reference string) (Module, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.DescribeModule, &leatv1.DescribeModuleRequest{Reference: reference})
	return newModule(response.GetModule()), err
}

// ModuleWASM is like Module, and returns the module's bytes too.
func (a *Admin) ModuleWASM(ctx context.Context, reference string) (Module, []byte, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.DescribeModule, &leatv1.DescribeModuleRequest{Reference: reference, WithWasm: true})
	return newModule(response.GetModule()), response.GetWasm(), err
}

// DeleteModule removes the SmartModule of exactly this name. Streams that are running it carry on.
func (a *Admin) DeleteModule(ctx context.Context, name string) error {
	_, err := command(ctx, a.client, leatv1.AdminClient.DeleteModule, &leatv1.DeleteModuleRequest{RequestId: rand.Text(), Name: name})
	return err
}
