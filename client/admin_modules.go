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

// CreateModule stores a compiled SmartModule, or returns ErrInvalidModule.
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
	return convert(response.GetModules(), func(m *leatv1.Module) Module {
		return Module{Name: m.GetName(), Kind: m.GetKind(), Hash: m.GetHash(), Size: m.GetSizeBytes(), Stateless: m.GetStateless()}
	}), err
}

// DeleteModule removes a SmartModule. Streams that are running it carry on.
func (a *Admin) DeleteModule(ctx context.Context, name string) error {
	_, err := command(ctx, a.client, leatv1.AdminClient.DeleteModule, &leatv1.DeleteModuleRequest{RequestId: rand.Text(), Name: name})
	return err
}
