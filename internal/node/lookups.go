package node

import (
	"context"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// These fetch from the controller that leads what chains and bound topics need.

func (n *Node) describeSchema(ctx context.Context, req *leatv1.DescribeSchemaRequest) (*leatv1.DescribeSchemaResponse, error) {
	resp, err := leatv1.NewAdminClient(n.link).DescribeSchema(ctx, req)
	return resp, wire.FromStatus(ctx, err)
}

func (n *Node) liveSchemas(ctx context.Context, subject string) (ids []int32, err error) {
	resp, err := leatv1.NewAdminClient(n.link).ListSchemaVersions(ctx, &leatv1.ListSchemaVersionsRequest{Of: &leatv1.ListSchemaVersionsRequest_Subject{Subject: subject}})
	for _, version := range resp.GetVersions() {
		ids = append(ids, version.GetSchemaId())
	}
	return ids, wire.FromStatus(ctx, err)
}

func (n *Node) storedModule(ctx context.Context, req *leatv1.GetModuleRequest) (*leatv1.GetModuleResponse, error) {
	resp, err := leatv1.NewPeerClient(n.link).GetModule(ctx, req)
	return resp, wire.FromStatus(ctx, err)
}
