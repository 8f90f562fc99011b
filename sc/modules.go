package sc

import (
	"context"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func (a admin) CreateModule(ctx context.Context, req *leatv1.CreateModuleRequest) (*leatv1.CreateModuleResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	if _, err := a.leading(); err != nil {
		return nil, err // before the work of compiling
	}
	upload, err := policy.NewUpload(req, func(wasm []byte) (string, error) { return a.cfg.InspectModule(ctx, wasm) })
	if err != nil {
		return nil, err
	}
	if err := a.moduleTurn.take(ctx); err != nil {
		return nil, err
	}
	defer a.moduleTurn.release()
	for {
		module, err := update(ctx, a.Controller, func(txn *store.Txn) (*leatv1.Module, error) {
			return policy.CreateModule(txn, upload)
		})
		if err != nil {
			_ = a.commit(a.open, policy.SweepPieces) // ctx may have ended; if this fails too, the next leader sweeps
			return nil, err
		}
		if module != nil {
			return &leatv1.CreateModuleResponse{Module: module}, nil
		}
	}
}

func (a admin) DescribeModule(ctx context.Context, req *leatv1.DescribeModuleRequest) (*leatv1.DescribeModuleResponse, error) {
	// A producer runs its chain itself, and a consumer's runs on the SPU.
	if caller, _ := auth.Caller(ctx); req.GetWithWasm() && !caller.Task {
		if err := auth.AuthorizeAny(ctx, auth.Write); err != nil {
			return nil, wire.Denied.Errorf("only a writer or an admin may download a module, and %v", err)
		}
	}
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	found, err := policy.GetModule(view, &leatv1.GetModuleRequest{Name: req.GetReference(), WithWasm: req.GetWithWasm()})
	if err != nil {
		return nil, err
	}
	return &leatv1.DescribeModuleResponse{Module: found.GetModule(), Wasm: found.GetWasm()}, nil
}

func (a admin) ListModules(ctx context.Context, _ *leatv1.ListModulesRequest) (*leatv1.ListModulesResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	return &leatv1.ListModulesResponse{Modules: policy.Modules(view)}, nil
}

func (a admin) DeleteModule(ctx context.Context, req *leatv1.DeleteModuleRequest) (*leatv1.DeleteModuleResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	if err := a.moduleTurn.take(ctx); err != nil {
		return nil, err
	}
	defer a.moduleTurn.release()
	return new(leatv1.DeleteModuleResponse), a.store.Update(ctx, func(txn *store.Txn) error { return policy.DeleteModule(txn, req) })
}
