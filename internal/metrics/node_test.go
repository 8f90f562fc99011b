package metrics_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestThroughputIsWhatWasProducedAndConsumed(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic()
	r.Produce(c, nodetest.Numbers(1, 500)...)
	r.Want(nodetest.Numbers(1, 500)...)(r.Read(c))
	partitions, err := c.Admin().Partitions(r.Ctx, nodetest.Topic)
	r.Must(err)
	bytes := float64(partitions[0].Bytes)
	p := scrapeRig(r)
	p.want(t, page{
		`leat_produced_records_total{topic="t"}`: 500, `leat_produced_bytes_total{topic="t"}`: bytes,
		`leat_consumed_records_total{topic="t"}`: 500, `leat_consumed_bytes_total{topic="t"}`: bytes,
		`leat_stored_bytes{topic="t"}`: bytes, `leat_replicas{topic="t"}`: 1, `leat_replicas_leading{topic="t"}`: 1,
		`leat_grpc_requests_total{code="OK",method="/leat.v1.Admin/CreateTopic"}`: 1,
		`leat_node_id`: 1, `leat_node_ready`: 1,
	})
	p.wantPositive(t, "leat_produce_duration_seconds_sum", "leat_disk_sync_duration_seconds_count", "leat_raft_commit_duration_seconds_sum",
		"leat_raft_term", "leat_raft_commit_index", "leat_raft_applied_index", "go_goroutines", "process_open_fds")

	r.Want(nodetest.Numbers(101, 110)...)(r.Read(c, client.FromOffset(100), client.StopAfter(109)))
	scrapeRig(r).want(t, page{`leat_consumed_records_total{topic="t"}`: 510})
}

func TestARetriedBatchCountsOnce(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	r.CreateTopic()
	var builder batch.Builder
	builder.Add(&batch.Record{Value: []byte("a")})
	b := builder.Finish()
	b.Seal(batch.Producer{ID: 7})
	stream, err := leatv1.NewDataClient(r.Conn()).Produce(r.Ctx)
	r.Must(err)
	for range 2 {
		r.Must(stream.Send(&leatv1.ProduceRequest{Route: route(r), Appends: []*leatv1.Append{{SizeBytes: uint32(len(b))}}, Batches: b}))
		response, err := stream.Recv()
		r.Must(err)
		r.Must(wire.FromProto(response.GetResults()[0].GetError()))
	}
	scrapeRig(r).want(t, page{`leat_produced_records_total{topic="t"}`: 1, `leat_produce_duration_seconds_count`: 2})
}

func route(r *nodetest.Rig) *leatv1.Route {
	topic, err := leatv1.NewAdminClient(r.Conn()).DescribeTopic(r.Ctx, &leatv1.DescribeTopicRequest{Name: nodetest.Topic})
	r.Must(err)
	return &leatv1.Route{TopicId: topic.GetTopic().GetId(), Revision: topic.GetRevision()}
}

func TestADeletedTopicsSeriesGoAndANamesakeStartsAfresh(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic()
	r.Produce(c, "a", "b")
	catchUp(r.Guard, c, "t", client.Named("reader"))
	await(t, r.Guard, func() page { return scrapeRig(r) }, page{`leat_consumer_lag_records{consumer="reader",partition="0",topic="t"}`: 0})

	r.Must(c.Admin().DeleteTopic(r.Ctx, "t"))
	r.Until("its series have gone", func() bool { return scrapeRig(r).with(`topic="t"`) == nil })
	r.Produce(r.CreateTopic(), "c")
	scrapeRig(r).want(t, page{`leat_produced_records_total{topic="t"}`: 1, `leat_consumed_records_total{topic="t"}`: 0})
}

func TestEachRunHasMetricsOfItsOwn(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t, func(r *nodetest.Rig) {
		r.Config.Services = []service.Service{func(host *service.Host) error {
			return host.Metrics.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "of_a_service"}, func() float64 { return 2 }))
		}}
	})
	r.Produce(r.CreateTopic(), "a")
	r.Stop()
	r.Resume()
	scrapeRig(r).want(t, page{"of_a_service": 2, `leat_replicas{topic="t"}`: 1, `leat_produced_records_total{topic="t"}`: 0})
}

func TestAFullDiskShows(t *testing.T) {
	t.Parallel()
	const size = 40 << 20
	r := nodetest.Start(t)
	c := r.CreateTopic()
	r.Until("the log is open", func() bool { _, err := r.Read(c); return err == nil })
	r.Disk.SetCapacity(size)
	read := func() page { return scrapeRig(r) }
	await(t, r.Guard, read, page{"leat_disk_size_bytes": size, "leat_disk_free_bytes": float64(size - r.Disk.Used()), "leat_disk_reserve_bytes": size / 20})

	r.Disk.SetCapacity(r.Disk.Used() + 1000)
	p := r.Producer(c)
	r.Must(p.Send(r.Ctx, client.Record{Value: []byte("a")}))
	nodetest.WantError(t, p.Flush(r.Ctx), wire.DiskFull)
	await(t, r.Guard, read, page{"leat_disk_free_bytes": 1000, `leat_produce_errors_total{reason="disk_full"}`: 1, `leat_produced_records_total{topic="t"}`: 0})
}

func TestAScrapeShowsAStuckDiskAndDoesNotWaitForIt(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic()
	r.Produce(c, "a")
	catchUp(r.Guard, c, "t", client.Named("reader"))
	read := func() page { return scrapeRig(r) }
	r.Until("the disk has been measured", func() bool { return read()["leat_disk_size_bytes"] > 0 })

	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	r.Disk.SetFault(func(simdisk.Op) error { <-released; return nil })
	p := r.Producer(c)
	r.Must(p.Send(r.Ctx, client.Record{Value: []byte("b")}))
	await(t, r.Guard, read, page{`leat_replicas_stuck{topic="t"}`: 1, `leat_consumer_lag_records{consumer="reader",partition="0",topic="t"}`: 0})
	read().wantPositive(t, "leat_disk_size_bytes")

	release()
	r.Must(p.Close(r.Ctx))
	await(t, r.Guard, read, page{`leat_replicas_stuck{topic="t"}`: 0, `leat_consumer_lag_records{consumer="reader",partition="0",topic="t"}`: 1})
}

func TestDamagedAndOfflineReplicasShow(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic()
	r.Produce(c, "a")
	read := func() page { return scrapeRig(r) }
	read().want(t, page{`leat_replicas_damaged{topic="t"}`: 0, `leat_replicas_offline{topic="t"}`: 0})

	files := nodetest.ReplicaIn(r.Disk, r.Config.DataDir, storage.LogID{Topic: route(r).GetTopicId()})
	batches, err := files.Batches()
	r.Must(err)
	r.Must(files.Flip(batches[0], len(batches[0].Batch)-1))
	_, err = r.Read(c)
	nodetest.WantError(t, err, wire.Corrupt)
	read().want(t, page{`leat_replicas_damaged{topic="t"}`: 1, `leat_replicas_offline{topic="t"}`: 0})

	r.Disk.SetFault(func(op simdisk.Op) error {
		if op.Kind == simdisk.Sync {
			return syscall.EIO
		}
		return nil
	})
	r.Must(r.Producer(c).Send(r.Ctx, client.Record{Value: []byte("b")}))
	await(t, r.Guard, read, page{`leat_replicas_offline{topic="t"}`: 1})
}

func TestMadeUpMethodsAndPathsShareASeries(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	conn := r.Conn()
	for i := range 3 {
		if conn.Invoke(r.Ctx, fmt.Sprint("/made.Up/Method", i), new(leatv1.ListNodesRequest), new(leatv1.ListNodesResponse)) == nil {
			t.Fatal("the method exists")
		}
		get(r.Guard, new(http.Transport), fmt.Sprint("http://", r.Node.HTTPAddr(), "/made-up", i), "")
	}
	get(r.Guard, new(http.Transport), "http://"+r.Node.HTTPAddr()+"/readyz", "")
	await(t, r.Guard, func() page { return scrapeRig(r) }, page{
		`leat_grpc_requests_total{code="Unimplemented",method="unknown"}`: 3,
		`leat_http_requests_total{code="404",route="unknown"}`:            3,
		`leat_http_requests_total{code="200",route="GET /readyz"}`:        1,
	})
	if found := scrapeRig(r).with("made"); found != nil {
		t.Errorf("a caller's text is in %q", found)
	}
}

func TestConnectionsAreCountedWhileTheyAreOpen(t *testing.T) {
	t.Parallel()
	const own = 1 // the node's to its controller, or the scrape
	r := nodetest.Start(t)
	want := func(toGRPC, toHTTP float64) {
		await(t, r.Guard, func() page { return scrapeRig(r) }, page{`leat_connections{port="grpc"}`: toGRPC, `leat_connections{port="http"}`: toHTTP})
	}
	want(own, own)
	c := r.CreateTopic()
	idle, err := net.Dial("tcp", r.Node.HTTPAddr())
	r.Must(err)
	want(own+1, own+1)
	r.Must(errors.Join(c.Close(), idle.Close()))
	want(own, own)
}

func BenchmarkScrape(b *testing.B) {
	for _, shape := range []struct{ topics, partitions int }{{1, 1000}, {1000, 1}} {
		r := nodetest.Start(b)
		c, admin := r.Client(), leatv1.NewAdminClient(r.Conn())
		for i := range shape.topics {
			name := fmt.Sprint("t", i)
			r.Must(c.Admin().CreateTopic(r.Ctx, name, client.Partitions(shape.partitions)))
			topic, err := admin.DescribeTopic(r.Ctx, &leatv1.DescribeTopicRequest{Name: name})
			r.Must(err)
			ref := &leatv1.ConsumerRef{Name: "g", Topic: name, TopicId: topic.GetTopic().GetId()}
			_, err = admin.JoinConsumer(r.Ctx, &leatv1.JoinConsumerRequest{Consumer: ref, MemberId: "m", PartitionCount: int32(shape.partitions)})
			r.Must(err)
		}
		r.Until("every lag is known", func() bool { return len(scrapeRig(r).with("leat_consumer_lag_records")) == 1000 })
		b.Run(fmt.Sprintf("%dx%d", shape.topics, shape.partitions), func(b *testing.B) {
			for b.Loop() {
				scrapeRig(r)
			}
		})
		r.Stop()
	}
}
