package spu_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/leattest"
)

// hastily has a log compacted, and its tombstones dropped, as soon as can be.
var hastily = client.TombstoneTime(time.Millisecond)

func write(g nodetest.Guard, c *client.Client, records ...client.Record) {
	producer, err := c.Producer(g.Ctx, nodetest.Topic, client.BatchSize(100))
	g.Must(err)
	for _, record := range records {
		g.Must(producer.Send(g.Ctx, record))
	}
	g.Must(producer.Close(g.Ctx))
}

func set(key, value string) client.Record {
	return client.Record{Key: []byte(key), Value: []byte(value)}
}
func unset(key string) client.Record { return client.Record{Key: []byte(key)} }

// readAll starts again when it is overtaken.
func readAll(g nodetest.Guard, c *client.Client) []client.Record {
	for {
		records, err := tryRead(g, c, client.FromBeginning())
		if !errors.Is(err, client.ErrOvertaken) {
			g.Must(err)
			return records
		}
	}
}

func tryRead(g nodetest.Guard, c *client.Client, options ...client.ConsumerOption) (records []client.Record, err error) {
	consumer, err := c.Consumer(g.Ctx, nodetest.Topic, append(options, client.StopAtEnd())...)
	g.Must(err)
	for record, err := range consumer.Records(g.Ctx) {
		if err != nil {
			return records, errors.Join(err, consumer.Close())
		}
		records = append(records, record)
	}
	return records, consumer.Close()
}

func tableOf(records []client.Record) map[string]string {
	table := map[string]string{}
	for _, record := range records {
		if table[string(record.Key)] = string(record.Value); record.Value == nil {
			delete(table, string(record.Key))
		}
	}
	return table
}

func TestACompactedTopicRefusesKeylessRecordsAndKeepsThoseItHad(t *testing.T) {
	f := start(t)
	write(f.Guard, f.client, client.Record{Value: []byte("keyless")}, set("a", "1"), set("a", "2"))
	f.Must(f.client.Admin().AlterTopic(f.Ctx, nodetest.Topic, client.Compact(), hastily))
	f.Until("the topic is compacted", func() bool { return len(readAll(f.Guard, f.client)) == 2 })
	f.Want("keyless", "2")(f.Read(f.client, client.FromBeginning()))

	_, err := f.send(newBatch(batch.Anonymous(), batch.Zstd, "keyless"))()
	wantError(t, err, wire.Invalid, "compacted", "key")
}

// G3
func TestAConsumerThatMissedADroppedTombstoneIsToldToStartAgain(t *testing.T) {
	f := start(t, client.Compact(), hastily)
	write(f.Guard, f.client, set("a", "1"))
	for _, name := range []string{"behind", "level"} {
		_, err := tryRead(f.Guard, f.client, client.Named(name))
		f.Must(err)
	}
	f.Must(f.client.Admin().AlterTopic(f.Ctx, nodetest.Topic, client.TombstoneTime(time.Hour)))
	write(f.Guard, f.client, unset("a"))
	_, err := tryRead(f.Guard, f.client, client.Named("level"))
	f.Must(err)
	f.Must(f.client.Admin().AlterTopic(f.Ctx, nodetest.Topic, hastily))
	write(f.Guard, f.client, set("b", "1"))
	f.Until("the tombstone is dropped", func() bool { return len(readAll(f.Guard, f.client)) == 1 })

	_, err = tryRead(f.Guard, f.client, client.Named("behind"))
	wantError(t, err, client.ErrOvertaken, "start again")
	f.Must(f.client.Admin().ResetConsumer(f.Ctx, "behind", nodetest.Topic, client.FromBeginning()))
	for _, from := range []client.ConsumerOption{client.Named("behind"), client.Named("level"), client.FromOffset(1)} {
		f.Want("1")(f.Read(f.client, from))
	}
}

// R9: a node is away for each round of writes, and then has to lead.
func TestR9EveryNodeServesTheTableThatWasWritten(t *testing.T) {
	t.Parallel()
	g, cluster := nodetest.NewGuard(t, nodetest.Patience), leattest.Start(t, leattest.Nodes(3))
	c, random := cluster.Client(), rand.New(rand.NewPCG(1, 2))
	g.Must(c.Admin().CreateTopic(g.Ctx, nodetest.Topic, client.Compact(), hastily, client.SegmentSize(1024)))
	var written []client.Record
	writeRound := func() {
		var round []client.Record
		for i := range 200 {
			if key := fmt.Sprint(random.IntN(40)); random.IntN(3) == 0 {
				round = append(round, unset(key))
			} else {
				round = append(round, set(key, fmt.Sprint(len(written)+i)))
			}
		}
		write(g, c, round...)
		written = append(written, round...)
	}
	wantTable := func() (records int) {
		t.Helper()
		read := readAll(g, c)
		if got, want := tableOf(read), tableOf(written); !maps.Equal(got, want) {
			t.Fatalf("read %v, want %v", got, want)
		}
		return len(read)
	}
	writeRound()
	for _, away := range []int{cluster.Leader(nodetest.Topic, 0)%3 + 1, cluster.Leader(nodetest.Topic, 0)} {
		cluster.Stop(away)
		writeRound()
		g.Until("only the table is left", func() bool { return wantTable() == len(tableOf(written)) })
		cluster.Restart(away)
		cluster.AwaitHealthy()
		others := slices.DeleteFunc([]int{1, 2, 3}, func(id int) bool { return id == away })
		g.Must(c.Admin().MovePartition(g.Ctx, nodetest.Topic, 0, append([]int{away}, others...)...))
		g.Until("the node leads", func() bool {
			leader, err := c.Admin().ElectLeader(g.Ctx, nodetest.Topic, 0, false)
			return err == nil && leader == away
		})
		wantTable()
	}
}
