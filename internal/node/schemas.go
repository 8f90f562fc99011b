package node

import (
	"context"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (n *Node) describeSchema(ctx context.Context, req *leatv1.DescribeSchemaRequest) (*leatv1.DescribeSchemaResponse, error) {
	resp, err := leatv1.NewAdminClient(n.link).DescribeSchema(ctx, req)
	return resp, wire.FromStatus(ctx, err)
}
