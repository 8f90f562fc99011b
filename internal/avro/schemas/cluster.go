package schemas

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Describe is the cluster's DescribeSchema call. Its errors are wire errors.
type Describe func(context.Context, *leatv1.DescribeSchemaRequest) (*leatv1.DescribeSchemaResponse, error)

// InCluster returns a source of the cluster's own schemas.
func InCluster(describe Describe) *Source {
	return NewSource(func(ctx context.Context, ref Ref) (Text, error) {
		req := &leatv1.DescribeSchemaRequest{Version: ref.Version}
		switch {
		case ref.ByFingerprint:
			req.By = &leatv1.DescribeSchemaRequest_Fingerprint{Fingerprint: ref.Fingerprint}
		case ref.Subject != "" && utf8.ValidString(ref.Subject):
			req.By = &leatv1.DescribeSchemaRequest_Subject{Subject: ref.Subject}
		case ref.ID > 0:
			req.By = &leatv1.DescribeSchemaRequest_Id{Id: ref.ID}
		default:
			return Text{}, denyf("the cluster has no %v", ref)
		}
		resp, err := describe(ctx, req)
		if errors.Is(err, wire.SchemaNotFound) || errors.Is(err, wire.InvalidSubject) {
			return Text{}, denyf("the cluster has no %v", ref)
		}
		return Text{ID: resp.GetSchema().GetId(), Schema: resp.GetSchema().GetText(), References: resp.GetDependencies()}, err
	})
}
