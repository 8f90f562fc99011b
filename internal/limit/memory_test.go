package limit_test

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/limit"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// scarce is memory for one batch of these tests at a time, in each budget.
const scarce, valueSize = 256 << 10, 100 << 10

func TestStreamsTakeTurnsWithScarceMemory(t *testing.T) {
	r := start(t, limit.Limits{Memory: scarce, StallTime: time.Hour})
	sent := values(4, valueSize)
	var streams sync.WaitGroup
	for range 3 {
		streams.Go(func() { r.Produce(r.client, sent...) })
		streams.Go(func() {
			r.wantReply("POST", "format=lines", strings.NewReader(strings.Join(sent, "\n")), http.StatusOK, `"stored":4`)
		})
	}
	streams.Wait()
	stored, err := r.Read(r.client)
	r.Want(slices.Sorted(slices.Values(slices.Repeat(sent, 6)))...)(slices.Sorted(slices.Values(stored)), err)
	for range 2 {
		streams.Go(func() { r.Want(stored...)(r.Read(r.client)) })
		streams.Go(func() {
			r.Want(stored...)(r.Read(r.client, client.Transform("regex-filter", map[string]string{"regex": "^."})))
		})
		streams.Go(func() { r.wantReply("GET", "format=raw", nil, http.StatusOK, strings.Join(stored, "\n")) })
	}
	streams.Wait()
}

func TestLongUploadsTakeTurns(t *testing.T) {
	r := start(t, limit.Limits{Memory: scarce})
	var uploads sync.WaitGroup
	for range 2 {
		body := io.MultiReader(strings.NewReader(strings.Join(values(2, 3<<20), "\n"))) // of no stated length
		uploads.Go(func() { r.wantReply("POST", "format=lines", body, http.StatusOK, `"stored":2`) })
	}
	uploads.Wait()
}

// stall returns a connection with a stream that has been sent a reply, and does not read it.
func (r rig) stall(ctx context.Context) *grpc.ClientConn {
	conn := r.dial()
	_, err := r.subscribe(ctx, conn).Header()
	r.Must(err)
	return conn
}

func TestAStalledReaderIsDroppedOnlyForTheSakeOfOthers(t *testing.T) {
	r := start(t, limit.Limits{Memory: 1 << 20, StallTime: brief})
	sent := values(1, 4*valueSize)
	r.Produce(r.client, sent...)

	alone := r.subscribe(r.Ctx, r.dial())
	<-time.After(2 * brief)
	r.Must(r.receive(alone))

	stalled := r.stall(r.Ctx)
	r.Produce(r.client, "writes go on")
	r.Want(sent[0], "writes go on")(r.Read(r.client))
	r.Until("the stalled reader is dropped", func() bool { return stalled.GetState() != connectivity.Ready })
}

func TestAReaderThatGoesGivesItsMemoryBack(t *testing.T) {
	r := start(t, limit.Limits{Memory: 1 << 20, StallTime: time.Hour})
	sent := values(3, 4*valueSize)
	r.Produce(r.client, sent...)
	for range 3 {
		ctx, cancel := context.WithCancel(r.Ctx)
		r.stall(ctx)
		cancel()
		r.Must(r.stall(r.Ctx).Close())
	}
	r.Want(sent...)(r.Read(r.client))
}

func TestReplicationGoesOnWhileReadersHoldAllMemory(t *testing.T) {
	s := startSecured(t, limit.Limits{Memory: scarce, StallTime: time.Hour})
	c, err := s.connect()
	s.Must(err)
	s.Must(s.Start(s.Ctx, s.Members[1]))
	s.Must(c.Admin().CreateTopic(s.Ctx, "t", client.Replicas(2)))
	p, err := c.Producer(s.Ctx, "t")
	s.Must(err)
	produce := func() {
		s.Must(p.Send(s.Ctx, client.Record{Value: make([]byte, 4*valueSize)}))
		s.Must(p.Flush(s.Ctx))
	}
	produce()
	for _, address := range s.Addrs() { // one of them leads
		s.stallAt(address)
	}
	produce()
}

func TestAConsumerInANodeShedsWhatItHasFetchedAndLosesNothing(t *testing.T) {
	r := start(t, limit.Limits{}, client.Partitions(3))
	r.Produce(r.client, values(30, valueSize)...)
	ctx := budget.WithClients(r.Ctx, budget.NewClients(4<<20, brief/3))
	inside, err := client.Connect(ctx, client.Addresses(r.Node.Addr()))
	r.Must(err)
	defer inside.Close()
	wantAll := func(got []string, err error) {
		t.Helper()
		r.Want(slices.Sorted(slices.Values(values(30, valueSize)))...)(slices.Sorted(slices.Values(got)), err)
	}
	for _, options := range [][]client.ConsumerOption{nil, {client.Group("g"), client.ManualCommit()}} {
		stalled := r.Consumer(inside, append(options, client.FromBeginning(), client.StopAtEnd())...)
		offsets, got := map[int]int64{}, []string{}
		for record, err := range stalled.Records(r.Ctx) {
			if r.Must(err); record.Offset != offsets[record.Partition] {
				t.Fatalf("partition %d gave offset %d, want %d", record.Partition, record.Offset, offsets[record.Partition])
			}
			offsets[record.Partition]++
			if got = append(got, string(record.Value)); len(got) == 2 {
				wantAll(r.Read(inside))
			}
		}
		wantAll(got, stalled.Close())
	}
}

// stallAt subscribes to topic t at a node, and reads nothing of the reply.
func (s secured) stallAt(address string) {
	conn := s.dial(address)
	topic, err := leatv1.NewAdminClient(conn).DescribeTopic(s.withToken(), &leatv1.DescribeTopicRequest{Name: "t"})
	s.Must(err)
	stream, err := leatv1.NewDataClient(conn).Consume(s.withToken())
	s.Must(err)
	route := &leatv1.Route{TopicId: topic.GetTopic().GetId(), Revision: topic.GetRevision()}
	s.Must(stream.Send(&leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{{Route: route, CreditBytes: 1 << 30}}}))
	_, err = stream.Header()
	s.Must(err)
}
