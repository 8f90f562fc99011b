package remote

import (
	"cmp"
	"context"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Schemas finds the cluster's schemas through a client.
func Schemas(c *client.Client) *schemas.Source {
	return schemas.InCluster(func(ctx context.Context, req *leatv1.DescribeSchemaRequest) (_ *leatv1.DescribeSchemaResponse, err error) {
		var s client.Schema
		switch by := req.GetBy().(type) {
		case *leatv1.DescribeSchemaRequest_Id:
			s, err = c.Admin().SchemaByID(ctx, int(by.Id))
		case *leatv1.DescribeSchemaRequest_Fingerprint:
			s, err = c.Admin().SchemaByFingerprint(ctx, by.Fingerprint)
		case *leatv1.DescribeSchemaRequest_Subject:
			s, err = c.Admin().SchemaBySubject(ctx, by.Subject, cmp.Or(int(req.GetVersion()), client.LatestVersion))
		}
		return &leatv1.DescribeSchemaResponse{Schema: &leatv1.Schema{Id: int32(s.ID), Text: s.Text}, Dependencies: s.Dependencies}, err
	})
}
