package sc

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const (
	maxExports = 8
	// exportPatience is how long an export's view is kept for its next page.
	exportPatience = time.Minute
)

// exports holds the views of the exports that are between two pages.
type exports struct {
	mu    sync.Mutex
	views map[uint64]store.View
}

// keep returns the ID by which a view can be taken, once.
func (e *exports) keep(view store.View) (id uint64, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.views) >= maxExports {
		return 0, wire.Busy.Errorf("%d backups are reading the metadata: try again when one has finished", maxExports)
	}
	if e.views == nil {
		e.views = map[uint64]store.View{}
	}
	id, _ = drawIdentity()
	e.views[id] = view
	time.AfterFunc(exportPatience, func() { e.take(id) })
	return id, nil
}

func (e *exports) take(id uint64) (view store.View, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	view, ok = e.views[id]
	delete(e.views, id)
	return view, ok
}

func (a admin) ExportMetadata(ctx context.Context, req *leatv1.ExportMetadataRequest) (*leatv1.ExportMetadataResponse, error) {
	view, err := a.read(ctx, auth.Manage)
	if err != nil {
		return nil, err
	}
	if req.GetPage() != nil {
		var ok bool
		if view, ok = a.exports.take(req.GetPage().GetExportId()); !ok {
			return nil, wire.Outdated.Errorf("the controllers no longer have the metadata as it was when the export began: try again")
		}
	}
	page, err := policy.ExportMetadata(view, req)
	if next := page.GetNextPage(); next != nil {
		next.ExportId, err = a.exports.keep(view)
	}
	return page, err
}

func (a admin) BeginRestore(ctx context.Context, req *leatv1.BeginRestoreRequest) (*leatv1.BeginRestoreResponse, error) {
	if err := auth.Authorize(ctx, auth.Manage, ""); err != nil {
		return nil, err
	}
	filled, err := update(ctx, a.Controller, func(txn *store.Txn) (bool, error) { return policy.BeginRestore(txn, req) })
	return &leatv1.BeginRestoreResponse{Filled: filled}, err
}

func (a admin) RestoreMetadata(ctx context.Context, req *leatv1.RestoreMetadataRequest) (*leatv1.RestoreMetadataResponse, error) {
	err := auth.Authorize(ctx, auth.Manage, "")
	for rest := req.GetResources(); err == nil && len(rest) > 0; {
		rest, err = update(ctx, a.Controller, func(txn *store.Txn) ([]*leatv1.SavedResource, error) {
			return policy.RestoreResources(txn, req.GetBackupId(), rest, drawIdentity)
		})
	}
	return new(leatv1.RestoreMetadataResponse), err
}

func (a admin) FinishRestore(ctx context.Context, req *leatv1.FinishRestoreRequest) (*leatv1.FinishRestoreResponse, error) {
	err := auth.Authorize(ctx, auth.Manage, "")
	for from, more := "", true; err == nil && more; more = from != "" {
		from, err = update(ctx, a.Controller, func(txn *store.Txn) (string, error) { return policy.FinishRestore(txn, req.GetBackupId(), from) })
	}
	if err != nil {
		return nil, err
	}
	a.awaitKeyrings(ctx)
	for _, kind := range policy.DefinitionKinds(a.store.View()) {
		a.awaitCatalogs(ctx, kind)
	}
	return &leatv1.FinishRestoreResponse{Notes: policy.RestoreNotes(a.store.View())}, nil
}

// checkNotRestoring lets only those calls through a restore that it, or the care of the
// nodes, may need. Any other could see or spoil what is half there.
func (c *Controller) checkNotRestoring(request any) error {
	switch request.(type) {
	case *leatv1.BeginRestoreRequest, *leatv1.RestoreMetadataRequest, *leatv1.FinishRestoreRequest,
		*leatv1.ListNodesRequest, *leatv1.CheckHealthRequest, *leatv1.DrainNodeRequest, *leatv1.RemoveNodeRequest, *leatv1.ReplaceNodeRequest,
		*leatv1.ListTopicsRequest, *leatv1.DescribeTopicRequest, *leatv1.ListPartitionsRequest, *leatv1.MovePartitionRequest, *leatv1.ElectLeaderRequest,
		*leatv1.CreateTokenRequest, *leatv1.ListTokensRequest, *leatv1.RevokeTokenRequest:
		return nil
	}
	if policy.Restoring(c.store.View()) {
		return policy.ErrRestoring
	}
	return nil
}
