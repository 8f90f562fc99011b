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
)

func (l *lab) redis() system {
	using := func(connections, pipeline int) setup {
		return setup{
			name:      fmt.Sprintf("%d × pipeline of %d", connections, pipeline),
			producers: connections,
			start: func(ctx context.Context, dir string, s shape) (broker, error) {
				return l.startRedis(ctx, dir, s, pipeline)
			},
		}
	}
	return system{name: "redis", bulk: []setup{using(4, 1000), using(16, 250), using(64, 250)}, oneAtATime: using(1, 1)}
}

type redisBroker struct {
	server   *server
	port     string
	pipeline int
	size     recordSize
	client   rueidis.Client
}

func (l *lab) startRedis(ctx context.Context, dir string, s shape, pipeline int) (*redisBroker, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	_, port, _ := strings.Cut(addresses[0], ":")
	b := &redisBroker{port: port, pipeline: pipeline, size: s.size}
	b.server, _, err = l.startServer(ctx, dir, redisServer, "Ready to accept connections",
		"--bind", "127.0.0.1", "--port", b.port,
		"--appendonly", "yes", "--appendfsync", map[durability]string{synced: "always", buffered: "everysec"}[s.durability],
		// Snapshots and rewrites would only slow it, since nothing is ever deleted.
		"--save", "", "--auto-aof-rewrite-percentage", "0")
	if err != nil {
		return nil, err
	}
	if b.client, err = b.connect(); err != nil {
		b.server.kill()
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

func (b *redisBroker) close() {
	b.client.Close()
	b.server.kill()
}

func (b *redisBroker) Stored(ctx context.Context) (int64, error) {
	return b.client.Do(ctx, b.client.B().Xlen().Key(topicName).Build()).AsInt64()
}

func (b *redisBroker) Producer(context.Context) (load.Producer, error) {
	client, err := b.connect()
	return &redisProducer{Client: client, pipeline: b.pipeline}, err
}

// A redisProducer sends its commands a pipeline at a time.
type redisProducer struct {
	rueidis.Client
	pipeline int
	commands rueidis.Commands
	values   []byte // what the commands point into
}

func (p *redisProducer) Send(ctx context.Context, _, value []byte) error {
	p.values = append(p.values, value...)
	kept := rueidis.BinaryString(p.values[len(p.values)-len(value):])
	p.commands = append(p.commands, p.B().Xadd().Key(topicName).Id(redisNextID).FieldValue().FieldValue(redisField, kept).Build())
	if len(p.commands) < p.pipeline {
		return nil
	}
	return p.Flush(ctx)
}

func (p *redisProducer) Flush(ctx context.Context) error {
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
