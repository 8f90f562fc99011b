package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/history"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A topic's name says how it is kept. Every trial has the first.
const (
	topic     = "t"
	buffered  = "buffered"
	retained  = "retained"
	compacted = "compacted"

	bufferedAndRetained = "buffered-and-retained"
)

const (
	// Each of these limits is at times the tighter, and a node that is down soon falls behind both.
	retentionTime, retentionBytes = 2 * time.Second, 32 << 10

	compactedKeys, oneTombstoneIn = 16, 4
)

var topicOptions = map[string][]client.TopicOption{
	topic:     {client.SegmentSize(64 << 10)},
	buffered:  {client.SegmentSize(64 << 10), client.Buffered()},
	retained:  {client.RetentionTime(retentionTime), client.MaxPartitionSize(retentionBytes)},
	compacted: {client.Compact(), client.TombstoneTime(time.Second)},

	bufferedAndRetained: {client.Buffered(), client.RetentionTime(retentionTime), client.MaxPartitionSize(retentionBytes)},
}

func (r *trial) hasRetention() bool { return r.topic == retained || r.topic == bufferedAndRetained }

// beside starts a trial of one partition for each of these topics. They go through
// this trial's faults, and are judged with it.
func (r *trial) beside(topics ...string) *trial {
	r.t.Helper()
	for _, name := range topics {
		other := &trial{Guard: r.Guard, fail: r.fail, t: r.t, nodes: r.nodes, random: r.random, admin: r.admin}
		other.start(name, 1)
		r.others = append(r.others, other)
	}
	return r
}

// excuseUnread is for when every node has lost power.
func (r *trial) excuseUnread() {
	for _, other := range r.others {
		if other.topic == buffered {
			other.logs[0].ExcuseUnread()
		}
	}
}

// draft returns a source's next record, as the checker and as the client have it.
func (r *trial) draft(source *history.Producer, partition, sizeBytes int, random *rand.Rand) (*history.Record, client.Record) {
	if r.topic != compacted {
		record := source.Next(sizeBytes)
		return record, client.Record{Key: []byte(keys[partition]), Value: record.Value()}
	}
	key, tombstone := fmt.Sprint("k", random.IntN(compactedKeys)), random.IntN(oneTombstoneIn) == 0
	record := source.NextKeyed(sizeBytes, key, tombstone)
	if tombstone {
		return record, client.Record{Key: []byte(key), Headers: []client.Header{{Key: "name", Value: record.Value()}}}
	}
	return record, client.Record{Key: []byte(key), Value: record.Value()}
}

// valueOf is the value by which the checker knows a record.
func valueOf(record client.Record) []byte {
	if record.Value == nil && len(record.Headers) > 0 {
		return record.Headers[0].Value
	}
	return record.Value
}

// read shows the checker what a consumer from the beginning is given, and what it is
// told of records that are gone (G3).
func (r *trial) read(ctx context.Context, c *client.Client, seen func(client.Record), options ...client.ConsumerOption) error {
	var readers []*history.Reader
	for _, log := range r.logs {
		readers = append(readers, log.Reader(0))
	}
	options = append(options, client.FromBeginning())
	if r.hasRetention() {
		options = append(options, client.FromOffset(0), client.SkipRemoved(func(partition int, _, to int64) {
			r.weighRemoval(to)
			readers[partition].SkipRemoved(to)
		}))
	}
	consumer, err := c.Consumer(ctx, r.topic, options...)
	if err != nil {
		return err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		readers[record.Partition].Read(record.Offset, valueOf(record))
		seen(record)
	}
	for _, reader := range readers {
		reader.Finished()
	}
	return nil
}

// overtaken reports whether a reader has been rightly told to start again.
func (r *trial) overtaken(err error) bool {
	return r.topic == compacted && errors.Is(err, client.ErrOvertaken)
}

// readEachReplica has each replica lead in turn, and gives the checker what it serves.
// Their files cannot be compared, since each removes records in its own time.
func (r *trial) readEachReplica() {
	r.t.Helper()
	leader, followers := r.roles(0)
	replicas, c := []int{followers[0], followers[1], leader}, r.connect()
	for i, id := range replicas {
		r.Must(r.admin.MovePartition(r.Ctx, r.topic, 0, id, replicas[(i+1)%3], replicas[(i+2)%3]))
		_, err := r.admin.ElectLeader(r.Ctx, r.topic, 0, false) // sooner than the controller would
		r.Must(err)
		r.awaitPartition(0, "its first replica leads", func(p *leatv1.Partition) bool { return p.GetLeader() == int32(id) })
		p := r.offsets(0)
		r.weighRemoval(p.StartOffset)
		var values [][]byte
		r.Until("the replica has removed records", func() bool {
			values = make([][]byte, p.EndOffset)
			left := 0
			err := r.read(r.Ctx, c, func(record client.Record) { values[record.Offset], left = valueOf(record), left+1 }, client.StopAtEnd())
			if !r.overtaken(err) {
				r.Must(err)
			}
			return err == nil && left < len(values)
		})
		r.logs[0].FinalFrom(id, p.StartOffset, values[p.StartOffset:])
	}
}
