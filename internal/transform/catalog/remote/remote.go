// Package remote makes a catalog for a process that is a cluster's client.
package remote

import (
	"context"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Catalog finds stored modules and schemas through a client. With a nil client it finds none.
func Catalog(c *client.Client, engine transform.Engine) catalog.Catalog {
	if c == nil {
		return catalog.Catalog{Engine: engine}
	}
	return catalog.Catalog{Engine: engine, Stored: stored(c), Schemas: schemas.Registries{Cluster: Schemas(c)}}
}

// stored is a Catalog.Stored that asks through a client, which can ask only by name.
func stored(c *client.Client) func(context.Context, *leatv1.GetModuleRequest) (*leatv1.GetModuleResponse, error) {
	return func(ctx context.Context, req *leatv1.GetModuleRequest) (_ *leatv1.GetModuleResponse, err error) {
		var module client.Module
		var wasm []byte
		if req.GetWithWasm() {
			module, wasm, err = c.Admin().ModuleWASM(ctx, req.GetName())
		} else {
			module, err = c.Admin().Module(ctx, req.GetName())
		}
		if err != nil {
			return nil, err
		}
		return &leatv1.GetModuleResponse{Module: toProto(module), Wasm: wasm}, nil
	}
}

func toProto(m client.Module) *leatv1.Module {
	module := &leatv1.Module{Name: m.Name, Hash: m.Hash, SizeBytes: m.Size, Kind: m.Kind, Stateless: m.Stateless, Description: m.Description}
	for _, param := range m.Params {
		module.Params = append(module.Params, &leatv1.Parameter{Name: param.Name, Description: param.Description, Optional: param.Optional})
	}
	return module
}
