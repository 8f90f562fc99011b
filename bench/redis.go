package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/rueidis"

	"github.com/leatstream/leat/internal/load"
)

const (
	// redisField is the one field of every entry.
	redisField = "v"
	// redisNextID numbers entries 0-1, 0-2 and so on, so a reader can ask for
	// several pages at once.
	redisNextID = "0-*"
	// redisPipelineBytes shortens a pipeline of large records.
	redisPipelineBytes = 8 << 20
)

func (l *lab) redis() system {
	using := func(connections, pipeline int) setup {
		return setup{
			name:      fmt.Sprintf("%d × pipeline of %d", connections, pipeline),
			producers: connections,
			flushes:   true,
			start: func(ctx context.Context, dir string, s shape) (broker, error) {
				return l.startRedis(ctx, dir, s, pipeline)
			},
		}
	}
	return system{
		name:       "redis",
		bulk:       []setup{using(4, 1000), using(16, 250), using(64, 250)},
		steady:     []setup{using(1, 1000)},
		oneAtATime: using(1, 1),
	}
}

type redisBroker struct {
	shape
	servers  servers
	streams  []string // one for each partition
	port     string
	pipeline int
	client   rueidis.Client
}

func (l *lab) startRedis(ctx context.Context, dir string, s shape, pipeline int) (*redisBroker, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(addresses[0], ":")
	b := &redisBroker{port: port, pipeline: min(pipeline, max(redisPipelineBytes/int(s.size), 1)), shape: s, streams: []string{topicName}}
	for i := 1; i < s.partitions; i++ {
		b.streams = append(b.streams, fmt.Sprint(topicName, i))
	}
	server, _, err := l.startServer(ctx, dir, redisServer, "Ready to accept connections",
		"--bind", "127.0.0.1", "--port", b.port,
		"--appendonly", "yes", "--appendfsync", map[durability]string{synced: "always", buffered: "everysec"}[s.durability],
		// Snapshots and rewrites would only slow it, since nothing is ever deleted.
		"--save", "", "--auto-aof-rewrite-percentage", "0")
	if err != nil {
		return nil, err
	}
	b.servers = servers{server}
	if b.client, err = b.connect(); err != nil {
		server.kill()
		return nil, err
	}
	return b, nil
}

// connect returns a client with a single connection.
func (b *redisBroker) connect() (rueidis.Client, error) {
	return rueidis.NewClient(rueidis.ClientOption{
		InitAddress:       []string{"127.0.0.1:" + b.port},
		ForceSingleClient: true,
		PipelineMultiplex: -1,
		DisableCache:      true,
		DisableRetry:      true,
	})
}

func (b *redisBroker) processes() servers { return b.servers }

func (b *redisBroker) another(context.Context) (_ broker, err error) {
	other := *b
	other.servers = nil
	other.client, err = b.connect()
	return &other, err
}

func (b *redisBroker) close() {
	b.client.Close()
	b.servers.kill()
}

// lengths returns that of each stream.
func (b *redisBroker) lengths(ctx context.Context) (lengths []int64, err error) {
	var commands rueidis.Commands
	for _, stream := range b.streams {
		commands = append(commands, b.client.B().Xlen().Key(stream).Build())
	}
	for _, reply := range b.client.DoMulti(ctx, commands...) {
		length, err := reply.AsInt64()
		if err != nil {
			return nil, err
		}
		lengths = append(lengths, length)
	}
	return lengths, nil
}

func (b *redisBroker) Stored(ctx context.Context) (stored int64, err error) {
	lengths, err := b.lengths(ctx)
	for _, length := range lengths {
		stored += length
	}
	return stored, err
}

func (b *redisBroker) Producer(context.Context) (load.Producer, error) {
	client, err := b.connect()
	return &redisProducer{Client: client, broker: b}, err
}

// A redisProducer sends its commands a pipeline at a time.
type redisProducer struct {
	rueidis.Client
	broker   *redisBroker
	commands rueidis.Commands
	values   []byte // what the commands point into
}

func (p *redisProducer) Send(ctx context.Context, key, value []byte) error {
	p.values = append(p.values, value...)
	kept := rueidis.BinaryString(p.values[len(p.values)-len(value):])
	p.commands = append(p.commands, p.B().Xadd().Key(p.broker.streams[p.broker.partitionOf(key)]).Id(redisNextID).FieldValue().FieldValue(redisField, kept).Build())
	if len(p.commands) < p.broker.pipeline {
		return nil
	}
	return p.Flush(ctx)
}

func (p *redisProducer) Flush(ctx context.Context) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	// rueidis takes a shorter path if it need not watch a context. It is safe:
	// the end of ctx kills the server, and that ends the call.
	for _, reply := range p.DoMulti(context.WithoutCancel(ctx), p.commands...) {
		if err := reply.Error(); err != nil {
			return err
		}
	}
	p.commands, p.values = p.commands[:0], p.values[:0]
	return nil
}
