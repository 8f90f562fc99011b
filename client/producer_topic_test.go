package client_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestARunningProducerFollowsItsTopic(t *testing.T) {
	r, c := start(t, client.MaxRecordSize(10))
	admin, p, pinned := c.Admin(), r.Producer(c), r.Producer(c, client.ToPartition(0))
	store := func(p *client.Producer, record client.Record) (partition int) {
		receipt, err := p.Submit(r.Ctx, record)
		r.Must(err)
		r.Must(p.Flush(r.Ctx))
		return receipt.Partition
	}
	store(p, value("first"))

	r.Must(admin.AlterTopic(r.Ctx, topic, client.MaxRecordSize(100)))
	r.Until("the limit is known", func() bool { return p.MaxRecordSize() == 100 })
	store(p, value(strings.Repeat("x", 100)))

	r.Must(admin.AddPartitions(r.Ctx, topic, 2))
	r.Until("the last partition is used", func() bool { return store(p, value("v")) == 2 })
	for _, key := range []string{"a", "b", "c", "d"} {
		record := client.Record{Key: []byte(key)}
		if old, fresh := store(p, record), store(r.Producer(c), record); old != fresh || store(pinned, record) != 0 {
			t.Errorf("key %s went to partitions %d and %d, or left the pinned one", key, old, fresh)
		}
	}

	r.Must(admin.AlterTopic(r.Ctx, topic, client.Compact(), client.MaxRecordSize(50)))
	r.Until("the limit is known", func() bool { return p.MaxRecordSize() == 50 })
	wantError(t, p.Send(r.Ctx, value("v")), client.ErrInvalid, `topic "t" is compacted, and takes no record without a key`)
	store(p, client.Record{Key: []byte{}})
}

func TestAProducerCannotContradictItsTopicsCompression(t *testing.T) {
	r, c := start(t, client.TopicCompression(client.Zstd))
	for _, other := range []client.Compression{client.Gzip, client.NoCompression} {
		_, err := c.Producer(r.Ctx, topic, client.Compress(other))
		wantError(t, err, client.ErrInvalid, "has compression zstd, and takes no "+other.String())
	}

	p, text := r.Producer(c, client.Compress(client.Zstd), client.Linger(time.Hour)), strings.Repeat("x", 300)
	want := []string{text}
	r.Must(p.Send(r.Ctx, value(text)))
	r.Must(c.Admin().AlterTopic(r.Ctx, topic, client.TopicCompression(client.Gzip)))
	r.Until("the producer knows", func() bool {
		err := p.Send(r.Ctx, value(text))
		if err == nil {
			want = append(want, text)
		}
		return errors.Is(err, client.ErrInvalid)
	})
	r.Must(p.Close(r.Ctx)) // what it had accepted is stored all the same
	r.Want(want...)(r.Read(c))
}

func (s *stage) producerWith(options ...client.ProducerOption) *client.Producer {
	p, err := s.client().Producer(s.Ctx, topic, options...)
	s.Must(err)
	return p
}

// P1
func TestABatchOfAFormerCompressionIsResentWithout(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		compress := func(name string) {
			s.change(func(l *leatv1.DescribeTopicResponse) { l.Topic.Config.Compression = name })
		}
		compress("lz4")
		p, record := s.producerWith(), value(strings.Repeat("x", 1000))
		arrives := func(want client.Compression, sequence int32) appended {
			a := next(s, promptly, s.actors[1].appends)
			reader, got := a.batch.Reader(), batch.Record{}
			s.Must(a.batch.Validate(1000))
			if !reader.Next(&got) || string(got.Value) != string(record.Value) || a.batch.Compression() != want || a.batch.BaseSequence() != sequence {
				t.Errorf("got %s with sequence %d, want the record in %s with %d", a.batch.Compression(), a.batch.BaseSequence(), want, sequence)
			}
			return a
		}
		s.Must(p.Send(s.Ctx, record))
		first := arrives(client.LZ4, 0)
		compress("gzip")
		first.answer(refuse(wire.Invalid))
		again := arrives(client.NoCompression, 0)
		if again.batch.ProducerID() != first.batch.ProducerID() {
			t.Error("the producer changed its ID")
		}
		again.store(0)

		s.Must(p.Send(s.Ctx, record))
		arrives(client.Gzip, 1).answer(refuse(wire.Invalid))
		arrives(client.NoCompression, 1).answer(refuse(wire.Invalid))
		wantError(t, p.Flush(s.Ctx), client.ErrInvalid, "1 record was not stored")
	})
}

func TestALingeringBatchWaitsUntilItsTimeIsUpOrItIsNeeded(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		const linger = time.Minute // longer than the client's timeout
		p := s.producerWith(client.Linger(linger), client.BatchSize(10_000))
		send := func(count, size int) {
			for range count {
				s.Must(p.Send(s.Ctx, value(strings.Repeat("x", size))))
			}
		}
		arrives := func(count int) {
			t.Helper()
			a := next(s, promptly, s.actors[1].appends)
			if a.store(0); a.batch.Count() != count {
				t.Errorf("a batch has %d records, want %d", a.batch.Count(), count)
			}
		}
		send(4, 1000)
		time.Sleep(linger - time.Millisecond) // on the fake clock
		send(1, 1000)
		arrives(5)

		send(10, 1000)
		arrives(9) // full
		send(1, 20_000)
		arrives(1)
		arrives(1) // too large to wait for another

		send(2, 1000)
		flushed := make(chan error)
		go func() { flushed <- p.Flush(s.Ctx) }()
		arrives(2)
		s.Must(next(s, promptly, flushed))
	})
}

func TestLingeringNeverHoldsUpASender(t *testing.T) {
	r, c := start(t, client.Partitions(3))
	p := r.Producer(c, client.Linger(time.Hour), client.BufferSize(4096))
	want, err := sendBatches(r, p)
	r.Must(err)
	got, err := r.Read(c)
	if r.Must(err); len(got) != len(want) {
		t.Errorf("got %d records, want %d", len(got), len(want))
	}
	for _, option := range []client.ProducerOption{client.Linger(-1), client.BatchSize(0)} {
		_, err := c.Producer(r.Ctx, topic, option)
		wantError(t, err, client.ErrInvalid, "must be")
	}
}
