package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"

	"github.com/leatstream/leat/client"
)

// A LeatTopic is an existing topic of a leat cluster, as a Topic. It uses the
// client as any program would, with no settings but those given here.
type LeatTopic struct {
	Client      *client.Client
	Name        string
	Compression client.Compression
	// Chain, if set, transforms what Consume reads.
	Chain []client.Step
	// InGroup has each Consume read as the only member of a new group.
	InGroup bool
	// Follow has Consume wait for new records, until it fails.
	Follow bool
}

// Producer implements Sink.
func (t LeatTopic) Producer(ctx context.Context) (Producer, error) {
	producer, err := t.Client.Producer(ctx, t.Name, client.Compress(t.Compression))
	if err != nil {
		return nil, err
	}
	return leatProducer{producer}, nil
}

// Stored implements Source.
func (t LeatTopic) Stored(ctx context.Context) (stored int64, err error) {
	partitions, err := t.Client.Admin().Partitions(ctx, t.Name)
	for _, partition := range partitions {
		if partition.Err != nil {
			return 0, partition.Err
		}
		stored += partition.EndOffset - partition.StartOffset
	}
	return stored, err
}

// Consume implements Source.
func (t LeatTopic) Consume(ctx context.Context, each func(value []byte) error) (err error) {
	options := []client.ConsumerOption{client.FromBeginning(), client.Chain(t.Chain...), client.GiveUpAfter(storedTimeout)}
	if !t.Follow {
		options = append(options, client.StopAtEnd())
	}
	if t.InGroup {
		options = append(options, client.Group("load-"+strings.ToLower(rand.Text())))
	}
	consumer, err := t.Client.Consumer(ctx, t.Name, options...)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, consumer.Close()) }()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		if err := each(record.Value); err != nil {
			return err
		}
	}
	return nil
}

type leatProducer struct{ *client.Producer }

func (p leatProducer) Send(ctx context.Context, key, value []byte) error {
	return p.Producer.Send(ctx, client.Record{Key: key, Value: value})
}

func (p leatProducer) Close() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = p.Producer.Close(ended) // records are left only after an error, which the caller has
}
