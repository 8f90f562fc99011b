package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A meddler stands between a producer and a real node, and gives answers that
// the node gives only in rare states.
type meddler struct {
	leatv1.UnimplementedAdminServer
	leatv1.UnimplementedDataServer
	admin leatv1.AdminClient
	data  leatv1.DataClient

	mu sync.Mutex
	// answer returns nil to let the node answer for the nth batch that arrives.
	answer func(n int, b batch.Batch) *leatv1.AppendResult
	seen   int
}

func meddle(t *testing.T, r *nodetest.Rig, answer func(n int, b batch.Batch) *leatv1.AppendResult) *client.Producer {
	conn := r.Conn()
	m := &meddler{admin: leatv1.NewAdminClient(conn), data: leatv1.NewDataClient(conn), answer: answer}
	server := wire.NewServer(new(wire.Pool))
	leatv1.RegisterAdminServer(server, m)
	leatv1.RegisterDataServer(server, m)
	port, err := net.Listen("tcp", "127.0.0.1:0")
	r.Must(err)
	go func() { _ = server.Serve(port) }()
	t.Cleanup(server.Stop)

	c, err := client.Connect(r.Ctx, client.Addresses(port.Addr().String()), client.Pool(new(nodetest.PoisonPool)))
	r.Must(err)
	t.Cleanup(func() { r.Must(c.Close()) })
	return r.Producer(c, client.Compress(client.Snappy))
}

func (m *meddler) ListNodes(ctx context.Context, request *leatv1.ListNodesRequest) (*leatv1.ListNodesResponse, error) {
	return m.admin.ListNodes(ctx, request)
}

func (m *meddler) DescribeTopic(ctx context.Context, request *leatv1.DescribeTopicRequest) (*leatv1.DescribeTopicResponse, error) {
	return m.admin.DescribeTopic(ctx, request)
}

func (m *meddler) Produce(stream leatv1.Data_ProduceServer) error {
	node, err := m.data.Produce(stream.Context())
	for err == nil {
		var request *leatv1.ProduceRequest
		if request, err = stream.Recv(); err != nil {
			break
		}
		for _, entry := range request.GetAppends() {
			b := request.GetBatches()[:entry.GetSizeBytes()]
			request.Batches = request.GetBatches()[len(b):]
			m.mu.Lock()
			result := m.answer(m.seen, b)
			m.seen++
			m.mu.Unlock()
			if result == nil {
				err = node.Send(&leatv1.ProduceRequest{Route: request.GetRoute(), Appends: []*leatv1.Append{entry}, Batches: b})
				response, recvErr := node.Recv()
				if err = errors.Join(err, recvErr); err != nil {
					return err
				}
				result = response.GetResults()[0]
			}
			result.Id = entry.GetId()
			err = stream.Send(&leatv1.ProduceResponse{Results: []*leatv1.AppendResult{result}})
		}
	}
	return err
}

func refuse(reason error) *leatv1.AppendResult {
	return &leatv1.AppendResult{Outcome: &leatv1.AppendResult_Error{Error: wire.ToProto(reason)}}
}

// sendBatches sends enough to fill several batches, and returns the values.
func sendBatches(r *nodetest.Rig, p *client.Producer) (values []string, err error) {
	for i := 0; i < 50 && err == nil; i++ {
		values = append(values, fmt.Sprintf("%0*d", 3000, i))
		err = p.Send(r.Ctx, value(values[i]))
	}
	return values, p.Close(r.Ctx)
}

// P2, P4
func TestBatchesAreResentInOrder(t *testing.T) {
	for name, odd := range map[string]*leatv1.AppendResult{"refused": refuse(wire.Unavailable), "an empty answer": {}} {
		for _, which := range []int{0, 1} {
			t.Run(fmt.Sprint(name, which), func(t *testing.T) {
				r, c := start(t)
				want, err := sendBatches(r, meddle(t, r, func(n int, _ batch.Batch) *leatv1.AppendResult {
					if n == which {
						return &leatv1.AppendResult{Outcome: odd.GetOutcome()}
					}
					return nil
				}))
				r.Must(err)
				r.Want(want...)(r.Read(c))
			})
		}
	}
}

// P3
func TestAForgottenProducerStartsAfreshWhenThatIsSafe(t *testing.T) {
	r, c := start(t)
	var forgotten int64
	want, err := sendBatches(r, meddle(t, r, func(n int, b batch.Batch) *leatv1.AppendResult {
		if n == 0 {
			forgotten = b.ProducerID()
		} else if b.ProducerID() == forgotten {
			return refuse(wire.UnknownProducer)
		}
		return nil
	}))
	r.Must(err)
	r.Want(want...)(r.Read(c))
}

// P1, P3
func TestABatchOfUnknownOutcomeIsNeverRenumbered(t *testing.T) {
	r, _ := start(t)
	var ids []int64
	_, err := sendBatches(r, meddle(t, r, func(n int, b batch.Batch) *leatv1.AppendResult {
		if ids = append(ids, b.ProducerID()); n == 0 {
			return refuse(wire.OutcomeUnknown)
		}
		return refuse(wire.UnknownProducer)
	}))
	wantError(t, err, client.ErrProducerExpired)
	wantError(t, err, client.ErrOutcomeUnknown)
	if len(slices.Compact(ids)) != 1 {
		t.Error("the producer changed its ID")
	}
}
