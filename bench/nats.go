package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/leatstream/leat/internal/load"
)

// natsConfig takes a name, an address and a sync interval. Batches may be larger than by
// default, since with `always` each costs several syncs. Each of many producers may have one
// open, and the stream queues them all.
const natsConfig = `
server_name: %q
listen: %q
max_payload: 8MB
max_pending: 256MB
jetstream {
	store_dir: data
	sync_interval: %s
	max_buffered_size: 2GB
	max_buffered_msgs: 4000000
	limits { batch { max_msgs: %d, max_inflight_per_stream: 1000 } }
}
`

// natsClusterConfig takes an address for routes, and all servers' such addresses.
const natsClusterConfig = `
cluster {
	name: bench
	listen: %q
	routes: ["nats://%s"]
}
`

// natsSubjects has one for each partition. They are short because one is stored with every message.
func natsSubjects(s shape) []string {
	subjects := make([]string, s.partitionCount())
	for i := range subjects {
		subjects[i] = strconv.Itoa(i)
	}
	return subjects
}

func (b *natsBroker) subjectOf(key []byte) string { return b.subjects[b.partitionOf(key)] }

func (l *lab) nats() system {
	using := func(publisher natsPublisher, producers int) setup {
		return setup{
			name:      fmt.Sprintf("%d × %s", producers, publisher.name),
			producers: producers,
			flushes:   publisher.atomic,
			start: func(ctx context.Context, dir string, s shape) (broker, error) {
				return l.startNATS(ctx, dir, s, publisher)
			},
		}
	}
	return system{
		name:       "nats",
		bulk:       []setup{using(natsAsync, 1), using(natsFastBatch, 1), using(natsAtomicBatch, 1), using(natsAtomicBatch, 4)},
		tools:      []tool{natsTool},
		steady:     []setup{using(natsAsync, 1), using(natsAtomicBatch, 1)},
		oneAtATime: using(natsRequest, 1),
	}
}

type natsBroker struct {
	shape
	servers   servers
	url       string // of the stream's leader
	publisher natsPublisher
	subjects  []string
	conn      *nats.Conn
	stream    jetstream.Stream
}

func (l *lab) startNATS(ctx context.Context, dir string, s shape, publisher natsPublisher) (broker, error) {
	addresses, err := freeAddresses(2 * s.replicas)
	if err != nil {
		return nil, err
	}
	clients, routes := addresses[:s.replicas], addresses[s.replicas:]
	syncInterval := map[durability]string{synced: "always", buffered: "2m"}[s.durability] // 2m is the default
	all, err := l.startServers(ctx, dir, natsTool, "Server is ready", s.replicas, func(i int, dir string) ([]string, error) {
		config := fmt.Appendf(nil, natsConfig, clients[i], clients[i], syncInterval, natsMaxBatch)
		if s.replicas > 1 {
			config = fmt.Appendf(config, natsClusterConfig, routes[i], strings.Join(routes, `", "nats://`))
		}
		return []string{"--config", "nats.conf"}, os.WriteFile(filepath.Join(dir, "nats.conf"), config, 0o600)
	})
	if err != nil {
		return nil, err
	}
	b := &natsBroker{servers: all, url: clients[0], publisher: publisher, shape: s, subjects: natsSubjects(s)}
	if err := b.createStream(ctx, s); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *natsBroker) connect(options ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	conn, err := nats.Connect(b.url, nats.NoReconnect(), nats.WriteBufferSize(256<<10))
	if err != nil {
		return nil, err
	}
	return jetstream.New(conn, options...)
}

func (b *natsBroker) createStream(ctx context.Context, s shape) error {
	js, err := b.connect()
	if err != nil {
		return err
	}
	b.conn = js.Conn()
	config := jetstream.StreamConfig{
		Name:               topicName,
		Subjects:           b.subjects,
		Storage:            jetstream.FileStorage,
		Replicas:           s.replicas,
		AllowBatchPublish:  !b.publisher.atomic,
		AllowAtomicPublish: b.publisher.atomic,
	}
	if s.peerAcksFirst && !b.publisher.atomic { // NATS refuses the two together
		config.PersistMode = jetstream.AsyncPersistMode
	}
	if s.replicas == 1 {
		b.stream, err = js.CreateStream(ctx, config)
		return err
	}
	// A new cluster refuses or ignores requests until it has elected a leader.
	return keepTrying(ctx, func() error {
		attempt, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if b.stream, err = js.CreateStream(attempt, config); err != nil {
			return err
		}
		return b.moveToLeader(attempt)
	})
}

// moveToLeader spares producers a hop. Each server is named by its address.
// It returns once the leader answers, which may be later than its election.
func (b *natsBroker) moveToLeader(ctx context.Context) error {
	cluster := b.stream.CachedInfo().Cluster
	if cluster == nil || cluster.Leader == "" {
		return errors.New("the stream has no leader")
	}
	b.url = cluster.Leader
	js, err := b.connect()
	if err != nil {
		return err
	}
	if b.stream, err = js.Stream(ctx, topicName); err != nil {
		js.Conn().Close()
		return err
	}
	b.conn.Close()
	b.conn = js.Conn()
	return nil
}

func (b *natsBroker) processes() servers { return b.servers }

func (b *natsBroker) another(ctx context.Context) (broker, error) {
	js, err := b.connect()
	if err != nil {
		return nil, err
	}
	other := *b
	other.servers, other.conn = nil, js.Conn()
	if other.stream, err = js.Stream(ctx, topicName); err != nil {
		other.close()
		return nil, err
	}
	return &other, nil
}

func (b *natsBroker) close() {
	b.conn.Close()
	b.servers.kill()
}

func (b *natsBroker) Producer(context.Context) (load.Producer, error) {
	return b.publisher.open(b)
}

func (b *natsBroker) Stored(ctx context.Context) (int64, error) {
	info, err := b.stream.Info(ctx)
	if err != nil {
		return 0, err
	}
	return int64(info.State.Msgs), nil
}
