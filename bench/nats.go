package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/leatstream/leat/internal/load"
)

// natsConfig takes a port and a sync interval. Batches may be larger than by
// default, since with `always` each costs several syncs.
const natsConfig = `
listen: 127.0.0.1:%d
jetstream {
	store_dir: data
	sync_interval: %s
	limits { batch { max_msgs: %d } }
}
`

// natsSubject is short because it is stored with every message.
const natsSubject = "b"

func (l *lab) nats() system {
	using := func(publisher natsPublisher, producers int) setup {
		return setup{
			name:      fmt.Sprintf("%d × %s", producers, publisher.name),
			producers: producers,
			start: func(ctx context.Context, dir string, s shape) (broker, error) {
				return l.startNATS(ctx, dir, s, publisher)
			},
		}
	}
	return system{
		name:       "nats",
		bulk:       []setup{using(natsAsync, 1), using(natsFastBatch, 1), using(natsAtomicBatch, 1), using(natsAtomicBatch, 4)},
		oneAtATime: using(natsRequest, 1),
	}
}

type natsBroker struct {
	server    *server
	url       string
	publisher natsPublisher
	size      recordSize
	conn      *nats.Conn
	stream    jetstream.Stream
}

func (l *lab) startNATS(ctx context.Context, dir string, s shape, publisher natsPublisher) (broker, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	syncInterval := map[durability]string{synced: "always", buffered: "2m"}[s.durability] // 2m is the default
	if err := os.WriteFile(filepath.Join(dir, "nats.conf"), fmt.Appendf(nil, natsConfig, port, syncInterval, natsMaxBatch), 0o600); err != nil {
		return nil, err
	}
	server, _, err := l.startServer(ctx, dir, natsTool, "Server is ready", "--config", "nats.conf")
	if err != nil {
		return nil, err
	}
	b := &natsBroker{server: server, url: fmt.Sprint("nats://127.0.0.1:", port), publisher: publisher, size: s.size}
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
		Subjects:           []string{natsSubject},
		Storage:            jetstream.FileStorage,
		Replicas:           s.replicas,
		AllowBatchPublish:  !b.publisher.atomic,
		AllowAtomicPublish: b.publisher.atomic,
	}
	if s.peerAcksFirst && !b.publisher.atomic { // NATS refuses the two together
		config.PersistMode = jetstream.AsyncPersistMode
	}
	b.stream, err = js.CreateStream(ctx, config)
	return err
}

func (b *natsBroker) close() {
	b.conn.Close()
	b.server.kill()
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
