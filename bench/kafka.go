package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// kafkaBatching is how a producer gathers records.
type kafkaBatching struct {
	bytes  int32
	linger time.Duration
}

var kafkaLone = kafkaBatching{bytes: 1 << 20}

func (l *lab) kafka() system {
	using := func(producers int, batching kafkaBatching) setup {
		return setup{
			name:      fmt.Sprintf("%d × batches of %s, lingering %s", producers, recordSize(batching.bytes), batching.linger),
			producers: producers,
			start: func(ctx context.Context, _ string, s shape) (broker, error) {
				c, err := l.warmKafka(ctx, s.replicas)
				if err != nil {
					return nil, err
				}
				b, err := openKafka(ctx, c, s, batching)
				if err != nil {
					return nil, err
				}
				b.leave = func() { l.leaveKafka(ctx, b) }
				if err := b.prime(ctx); err != nil {
					b.close()
					return nil, err
				}
				return b, nil
			},
		}
	}
	bulk := func(producers int, mebibytes int32) setup {
		return using(producers, kafkaBatching{mebibytes << 20, 5 * time.Millisecond})
	}
	return system{
		name:       "kafka",
		tools:      []tool{kafkaJars},
		bulk:       []setup{bulk(1, 1), bulk(1, 4), bulk(1, 8), bulk(2, 1), bulk(2, 4), bulk(8, 1)},
		oneAtATime: using(1, kafkaLone),
		steady:     []setup{using(1, kafkaLone), using(1, kafkaBatching{1 << 20, time.Millisecond})},
		fresh: func(ctx context.Context, dir string, s shape) (broker, error) {
			c, err := l.startKafkaCluster(ctx, dir, s.replicas)
			if err != nil {
				return nil, err
			}
			b, err := openKafka(ctx, c, s, kafkaLone)
			if err != nil {
				c.kill()
				return nil, err
			}
			b.leave = c.kill
			return b, nil
		},
	}
}

// leaveKafka empties and pauses a shared cluster, or gives it up if that fails.
func (l *lab) leaveKafka(ctx context.Context, b *kafkaBroker) {
	if err := b.deleteTopic(ctx); err != nil {
		l.logf("giving up a Kafka cluster: %v", err)
		b.cluster.kill()
		delete(l.kafkas, b.replicas)
	}
	b.cluster.signal(syscall.SIGSTOP)
}

type kafkaBroker struct {
	shape
	cluster  *kafkaCluster
	topic    string
	batching kafkaBatching
	client   *kgo.Client
	first    int64 // the offset at which each partition starts
	leave    func()
}

func openKafka(ctx context.Context, c *kafkaCluster, s shape, batching kafkaBatching) (_ *kafkaBroker, err error) {
	b := &kafkaBroker{shape: s, cluster: c, topic: topicName + "-" + rand.Text()[:8], batching: batching}
	if b.client, err = b.connect(); err != nil {
		return nil, err
	}
	settings := map[string]*string{"min.insync.replicas": new(strconv.Itoa(s.replicas/2 + 1))}
	if s.durability == synced {
		settings["flush.messages"] = new("1")
	}
	err = keepTrying(ctx, func() error { // until all brokers have registered
		_, err := kadm.NewClient(b.client).CreateTopic(ctx, int32(s.partitionCount()), int16(s.replicas), settings, b.topic)
		return err
	})
	if err == nil {
		err = keepTrying(ctx, func() error { _, err := b.Stored(ctx); return err }) // until all partitions are led
	}
	if err != nil {
		b.client.Close()
		return nil, err
	}
	return b, nil
}

// prime writes a record to each partition, and deletes it. A follower can take a second
// to start fetching a new topic, and that wait must not be on the clock.
func (b *kafkaBroker) prime(ctx context.Context) error {
	producer, err := b.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer producer.Close()
	b.first = 1
	var records []*kgo.Record
	var starts kadm.Offsets
	for partition := range int32(b.partitionCount()) {
		records = append(records, &kgo.Record{Topic: b.topic, Partition: partition})
		starts.AddOffset(b.topic, partition, b.first, -1)
	}
	if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	deleted, err := kadm.NewClient(b.client).DeleteRecords(ctx, starts)
	return cmp.Or(err, deleted.Error())
}

func (b *kafkaBroker) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options, kgo.SeedBrokers(b.cluster.addresses...), kgo.MetadataMinAge(100*time.Millisecond), kgo.DisableClientMetrics())...)
}

// deleteTopic returns once the files are gone.
func (b *kafkaBroker) deleteTopic(ctx context.Context) error {
	if _, err := kadm.NewClient(b.client).DeleteTopic(ctx, b.topic); err != nil {
		return err
	}
	return keepTrying(ctx, func() error {
		left, err := filepath.Glob(filepath.Join(b.cluster.dir, "*/data", b.topic+"*"))
		if len(left) > 0 {
			return fmt.Errorf("%s is still there", left[0])
		}
		return err
	})
}

func (b *kafkaBroker) Stored(ctx context.Context) (stored int64, err error) {
	ends, err := kadm.NewClient(b.client).ListEndOffsets(ctx, b.topic)
	if err != nil {
		return 0, err
	}
	ends.Each(func(end kadm.ListedOffset) { stored += end.Offset - b.first })
	return stored, ends.Error()
}

func (b *kafkaBroker) processes() servers { return b.cluster.servers }

// another needs no connection: each producer and consumer makes its own.
func (b *kafkaBroker) another(context.Context) (broker, error) { return kafkaVisitor{b}, nil }

type kafkaVisitor struct{ *kafkaBroker }

func (kafkaVisitor) close() {}

func (b *kafkaBroker) close() {
	b.leave()
	b.client.Close()
}
