package sc

import (
	"context"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func (a admin) CreateDefinitions(ctx context.Context, req *leatv1.CreateDefinitionsRequest) (*leatv1.CreateDefinitionsResponse, error) {
	create := func(txn *store.Txn, req *leatv1.CreateDefinitionsRequest) error {
		return policy.CreateDefinitions(txn, req, drawIdentity, time.Now().UnixMilli())
	}
	if err := manage(ctx, a.Controller, create, req); err != nil {
		return nil, err
	}
	for _, created := range req.GetDefinitions() {
		for _, name := range append([]string{created.GetDefinition().GetTopic()}, created.GetEnsureTopics()...) {
			a.outwaitNamesake(ctx, name)
		}
		if topic, ok := policy.FindTopic(a.store.View(), created.GetDefinition().GetTopic()); ok {
			if err := a.awaitLeaders(ctx, topic, 0); err != nil {
				return nil, err
			}
		}
	}
	a.awaitCatalogs(ctx, req.GetDefinitions()[0].GetDefinition().GetKind())
	return new(leatv1.CreateDefinitionsResponse), nil
}

func (a admin) DeleteDefinition(ctx context.Context, req *leatv1.DeleteDefinitionRequest) (*leatv1.DeleteDefinitionResponse, error) {
	if err := manage(ctx, a.Controller, policy.DeleteDefinition, req); err != nil {
		return nil, err
	}
	a.awaitCatalogs(ctx, req.GetKind())
	return new(leatv1.DeleteDefinitionResponse), nil
}

// awaitCatalogs waits for the online nodes that keep a copy of the definitions. A new leader
// knows those that have yet to ask it by an ability with the name of the kind.
func (c *Controller) awaitCatalogs(ctx context.Context, kind string) {
	view, able := c.store.View(), map[int32]bool{}
	for _, node := range policy.Nodes(view) {
		able[node.GetId()] = slices.Contains(node.GetAbilities(), kind)
	}
	c.catalogs.await(ctx, policy.DefinitionsVersion(view), func() []life {
		return slices.DeleteFunc(c.online(), func(node life) bool { return !able[node.id] && !c.catalogs.noted(node.id) })
	})
}

func (a admin) ListDefinitions(ctx context.Context, req *leatv1.ListDefinitionsRequest) (*leatv1.ListDefinitionsResponse, error) {
	view, err := a.read(ctx, auth.Inspect)
	if err != nil {
		return nil, err
	}
	hidden := func(d *leatv1.Definition) bool { return auth.Authorize(ctx, auth.Describe, d.GetTopic()) != nil }
	return &leatv1.ListDefinitionsResponse{
		Version: policy.DefinitionsVersion(view), Definitions: slices.DeleteFunc(policy.Definitions(view, req.GetKind()), hidden),
	}, nil
}

func (p peer) SyncDefinitions(ctx context.Context, req *leatv1.SyncDefinitionsRequest) (*leatv1.SyncDefinitionsResponse, error) {
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return nil, err
	}
	p.catalogs.note(req.GetNodeId(), req.GetVersion())
	var err error
	if req.GetWait() {
		err = p.awaitVersion(ctx, policy.DefinitionsVersion, req.GetVersion())
	} else {
		_, err = p.store.Read(ctx)
	}
	if err != nil {
		return nil, err
	}
	view := p.store.View()
	if version := policy.DefinitionsVersion(view); version > req.GetVersion() {
		return &leatv1.SyncDefinitionsResponse{Version: version, Definitions: policy.Definitions(view, req.GetKind())}, nil
	}
	return &leatv1.SyncDefinitionsResponse{Version: req.GetVersion()}, nil
}
