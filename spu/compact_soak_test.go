//go:build soak && linux

package spu_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

// The node shares its process with the clients, whose memory counts too.
func TestSoakCompactingTenMillionKeysStaysUnder256MB(t *testing.T) {
	const keys, limitBytes = 10_000_000, 256e6
	g, c := nodetest.NewGuard(t, 30*time.Minute), leattest.Start(t).Client()
	g.Must(c.Admin().CreateTopic(g.Ctx, nodetest.Topic))
	producer, err := c.Producer(g.Ctx, nodetest.Topic)
	g.Must(err)
	for i := range 2 * keys {
		g.Must(producer.Send(g.Ctx, set(fmt.Sprint("key-", i%keys), fmt.Sprint("value-", i))))
	}
	g.Must(producer.Close(g.Ctx))
	size := func() int64 {
		partitions, err := c.Admin().Partitions(g.Ctx, nodetest.Topic)
		g.Must(err)
		return partitions[0].Bytes
	}
	before, began := size(), time.Now()
	g.Must(c.Admin().AlterTopic(g.Ctx, nodetest.Topic, client.Compact()))
	g.Until("half of the log has gone", func() bool { return size() < before*53/100 })

	var usage syscall.Rusage
	g.Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	t.Logf("%d MB became %d MB in %v; peak resident memory %d MB", before/1e6, size()/1e6, time.Since(began).Round(time.Second), usage.Maxrss<<10/1e6)
	if usage.Maxrss<<10 > limitBytes {
		t.Error("that is too much memory")
	}

	consumer, err := c.Consumer(g.Ctx, nodetest.Topic, client.FromOffset(keys), client.StopAtEnd())
	g.Must(err)
	next := int64(keys)
	for record, err := range consumer.Records(g.Ctx) {
		if g.Must(err); record.Offset != next || string(record.Value) != fmt.Sprint("value-", next) {
			t.Fatalf("got %s at offset %d, in place of offset %d", record.Value, record.Offset, next)
		}
		next++
	}
	if g.Must(consumer.Close()); next != 2*keys {
		t.Fatalf("the records end at %d", next)
	}
}
