package faults

import (
	"errors"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// controller is the ID of the first controller in nodetest.Apart(3, n).
const controller = 4

var together = testcluster.DefaultRoles

// scenario starts a trial in this process, in parallel with the others.
func scenario(t *testing.T, roles [][]leatv1.Role, partitions int) (*trial, *nodetest.Cluster) {
	t.Helper()
	t.Parallel()
	guard := nodetest.NewGuard(t, nodetest.Patience)
	c := nodetest.StartCluster(guard, 1, roles)
	return startTrial(t, guard, c, 1, partitions), c
}

// A stubborn producer writes to partition 0 on one node, whatever has become of
// that, and never tries again.
type stubborn struct {
	*trial
	stream leatv1.Data_ProduceClient
	route  *leatv1.Route
}

// stubbornTo returns once the node, which must lead, has acknowledged a record.
func (r *trial) stubbornTo(id int) *stubborn {
	r.t.Helper()
	conn, err := wire.Dial(r.nodes.Addrs()[id-1], r.nodes.Dial, new(wire.Pool))
	r.Must(err)
	r.t.Cleanup(func() { r.Must(conn.Close()) })
	stream, err := leatv1.NewDataClient(conn).Produce(r.Ctx)
	r.Must(err)
	s := &stubborn{r, stream, &leatv1.Route{TopicId: r.topicID, Revision: r.describe().GetRevision()}}
	_, answer := s.offer(0)
	r.Must(answer())
	return s
}

// offer sends a record. Answer waits for its outcome, and tells the checker.
func (s *stubborn) offer(sizeBytes int) (value []byte, answer func() error) {
	s.t.Helper()
	record := s.logs[0].Producer().Next(sizeBytes)
	var builder batch.Builder
	builder.Add(&batch.Record{Value: record.Value()})
	b := builder.Finish()
	b.Seal(batch.Anonymous())
	s.Must(s.stream.Send(&leatv1.ProduceRequest{Route: s.route, Appends: []*leatv1.Append{{SizeBytes: uint32(len(b))}}, Batches: b}))
	return record.Value(), func() error {
		response, err := s.stream.Recv()
		if err != nil {
			return errors.Join(client.ErrOutcomeUnknown, err)
		}
		result := response.GetResults()[0]
		return tell(record, result.GetBaseOffset(), wire.FromProto(result.GetError()))
	}
}
