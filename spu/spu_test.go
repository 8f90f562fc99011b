package spu_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a node with one topic, and a generated stub for its Data service.
type fixture struct {
	*nodetest.Rig
	client *client.Client
	admin  leatv1.AdminClient
	data   leatv1.DataClient
	route  *leatv1.Route
}

func start(t *testing.T, options ...client.TopicOption) fixture {
	t.Helper()
	t.Parallel()
	return withTopic(nodetest.Start(t), options...)
}

func withTopic(r *nodetest.Rig, options ...client.TopicOption) fixture {
	c, conn := r.CreateTopic(options...), r.Conn()
	return withRoute(fixture{Rig: r, client: c, admin: leatv1.NewAdminClient(conn), data: leatv1.NewDataClient(conn)})
}

// withRoute has the fixture know the topic as a new client would.
func withRoute(f fixture) fixture {
	topic, err := f.admin.DescribeTopic(f.Ctx, &leatv1.DescribeTopicRequest{Name: nodetest.Topic})
	f.Must(err)
	f.route = &leatv1.Route{TopicId: topic.GetTopic().GetId(), Revision: topic.GetRevision()}
	return f
}

func newBatch(producer batch.Producer, compression batch.Compression, values ...string) batch.Batch {
	var builder batch.Builder
	for i, value := range values {
		builder.Add(&batch.Record{Offset: int64(i), Value: []byte(value)})
	}
	b := builder.Finish().Compress(compression)
	b.Seal(producer)
	return b
}

// send sends a batch to partition 0 on a new stream, and returns a wait for its result.
func (f fixture) send(b []byte) func() (int64, error) {
	stream, err := f.data.Produce(f.Ctx)
	f.Must(err)
	f.Must(stream.Send(&leatv1.ProduceRequest{Route: f.route, Appends: []*leatv1.Append{{SizeBytes: uint32(len(b))}}, Batches: b}))
	f.Must(stream.CloseSend())
	return func() (int64, error) {
		response, err := stream.Recv()
		if err != nil {
			return 0, wire.FromStatus(f.Ctx, err)
		}
		result := response.GetResults()[0]
		return result.GetBaseOffset(), wire.FromProto(result.GetError())
	}
}

func (f fixture) consume(request *leatv1.ConsumeRequest) leatv1.Data_ConsumeClient {
	stream, err := f.data.Consume(f.Ctx)
	f.Must(err)
	for _, subscription := range request.GetSubscribe() {
		subscription.Route = f.route
	}
	f.Must(stream.Send(request))
	return stream
}

func (f fixture) receive(stream leatv1.Data_ConsumeClient) *leatv1.ConsumeResponse {
	response, err := stream.Recv()
	f.Must(err)
	return response
}

var wantError = nodetest.WantError
