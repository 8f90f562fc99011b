package records_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/records"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const topic = "t"

// A site is a cluster with a topic, and a stub with gRPC's default settings for each node.
type site struct {
	*nodetest.Cluster
	t                    *testing.T
	admin                *client.Admin
	stubs                []leatv1.RecordsClient
	leatv1.RecordsClient // the last node's
}

func newSite(t *testing.T, nodes int, options ...client.TopicOption) *site {
	t.Parallel()
	s := &site{t: t, Cluster: nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, testcluster.DefaultRoles(nodes), func(c *node.Config) {
		c.Services = []service.Service{records.Serve}
	})}
	for _, address := range s.Addrs() {
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithContextDialer(s.Dial),
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
		s.Must(err)
		t.Cleanup(func() { s.Must(conn.Close()) })
		s.stubs = append(s.stubs, leatv1.NewRecordsClient(conn))
	}
	s.RecordsClient, s.admin = s.stubs[nodes-1], s.Client().Admin()
	s.Must(s.admin.CreateTopic(s.Ctx, topic, options...))
	return s
}

// numbered returns records with values from first to last. Every other one has a key.
func numbered(first, last int) (out []*leatv1.ProducerRecord) {
	for i := first; i <= last; i++ {
		record := &leatv1.ProducerRecord{Value: []byte(strconv.Itoa(i))}
		if i%2 == 0 {
			record.Key = fmt.Appendf(nil, "key %d", i)
		}
		out = append(out, record)
	}
	return out
}

func withValues(values ...string) (out []*leatv1.ProducerRecord) {
	for _, value := range values {
		out = append(out, &leatv1.ProducerRecord{Value: []byte(value)})
	}
	return out
}

func valuesOf(records []*leatv1.ConsumerRecord) (values []string) {
	for _, r := range records {
		values = append(values, string(r.GetValue()))
	}
	return values
}

func (s *site) send(records ...*leatv1.ProducerRecord) *leatv1.SendResponse {
	s.t.Helper()
	return s.sendRequest(&leatv1.SendRequest{Topic: topic, Records: records})
}

func (s *site) sendRequest(request *leatv1.SendRequest) *leatv1.SendResponse {
	s.t.Helper()
	reply, err := s.Send(s.Ctx, request)
	s.Must(err)
	return reply
}

func (s *site) newID() string {
	s.t.Helper()
	reply, err := s.NewProducer(s.Ctx, &leatv1.NewProducerRequest{Topic: topic})
	s.Must(err)
	return reply.GetProducerId()
}

func (s *site) fetch(request *leatv1.ReadRequest) *leatv1.ReadResponse {
	s.t.Helper()
	reply, err := s.Fetch(s.Ctx, request)
	s.Must(err)
	return reply
}

// stored reads a topic with the Go client.
func (s *site) stored(topic string) (all []client.Record) {
	s.t.Helper()
	consumer, err := s.Client().Consumer(s.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	s.Must(err)
	defer consumer.Close()
	for record, err := range consumer.Records(s.Ctx) {
		s.Must(err)
		all = append(all, record)
	}
	return all
}

// subscribe returns once the first reply has come. Calling leave is as if the caller had died.
func (s *site) subscribe(stub leatv1.RecordsClient, request *leatv1.ReadRequest) (_ leatv1.Records_SubscribeClient, leave func()) {
	s.t.Helper()
	ctx, leave := context.WithCancel(s.Ctx)
	s.t.Cleanup(leave)
	stream, err := stub.Subscribe(ctx, request)
	s.Must(err)
	equal(s.t, len(s.next(stream).GetRecords()), 0)
	return stream, leave
}

func (s *site) next(stream leatv1.Records_SubscribeClient) *leatv1.ReadResponse {
	s.t.Helper()
	reply, err := stream.Recv()
	s.Must(err)
	return reply
}

func (s *site) commit(reply *leatv1.ReadResponse) error {
	_, err := s.stubs[0].Commit(s.Ctx, &leatv1.CommitRequest{Cursor: reply.GetCursor()})
	return err
}

// finish commits each reply until the stream ends.
func (s *site) finish(stream leatv1.Records_SubscribeClient) (values []string, err error) {
	for {
		reply, err := stream.Recv()
		if err == nil {
			err = s.commit(reply)
		}
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return values, err
		}
		values = append(values, valuesOf(reply.GetRecords())...)
	}
}

func (s *site) wantError(err, kind error, phrases ...string) {
	s.t.Helper()
	nodetest.WantError(s.t, wire.FromStatus(s.Ctx, err), kind, phrases...)
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %.300v, want %.300v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func sorted(values []string) []string { return slices.Sorted(slices.Values(values)) }
