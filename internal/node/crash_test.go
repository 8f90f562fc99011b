package node_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/storage/simdisk"
)

const partitions = 3

// A history is each partition's values, by offset.
type history [partitions][]string

// Producers and a consumer ride through power cuts and kills at seeded points.
// What was acknowledged, what was seen on the way, and what is there at the end
// must all be the same.
func TestCrashesLoseAndRepeatNothing(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := nodetest.Start(t, func(r *nodetest.Rig) { r.Disk, r.Config.Logger = simdisk.New(seed), slog.New(slog.DiscardHandler) })
			c := r.CreateTopic(client.Partitions(partitions), client.SegmentSize(256<<10))

			var acknowledged, seen history
			var writing errgroup.Group
			enough, stopWriting := context.WithCancel(r.Ctx)
			defer stopWriting()
			for partition := range partitions {
				p, random := r.Producer(c, client.ToPartition(partition)), rand.New(rand.NewPCG(seed, uint64(partition)))
				writing.Go(func() (err error) {
					acknowledged[partition], err = writeUntil(r.Ctx, enough.Done(), p, random)
					return err
				})
			}
			var following errgroup.Group
			follower := r.Consumer(c, client.FromBeginning())
			following.Go(func() error { return seen.read(r.Ctx, follower) })

			random := rand.New(rand.NewPCG(seed, partitions))
			for range 8 {
				r.Disk.SetFault(simdisk.HaltAfter(random.IntN(150)))
				r.Until("the disk halts", r.Disk.Halted)
				[]func(){r.PowerCut, r.PowerCut, r.Kill}[random.IntN(3)]()
				r.Resume()
			}
			stopWriting()
			r.Must(writing.Wait())
			r.Must(following.Wait())

			r.PowerCut()
			r.Resume()
			var stored history
			r.Must(stored.read(r.Ctx, r.Consumer(c, client.FromBeginning(), client.StopAtEnd())))
			for partition := range partitions {
				r.Want(acknowledged[partition]...)(stored[partition], nil)
				r.Want(acknowledged[partition]...)(seen[partition], nil)
			}
		})
	}
}

const lastValue = "last"

// writeUntil writes bursts of small and large records, and returns their values.
func writeUntil(ctx context.Context, stop <-chan struct{}, p *client.Producer, random *rand.Rand) (values []string, err error) {
	for !slices.Contains(values[max(len(values)-1, 0):], lastValue) {
		first := len(values)
		select {
		case <-stop:
			values = append(values, lastValue)
		default:
			for range 1 + random.IntN(4) {
				padding := []int{0, 0, 0, 0, 0, 0, 500, 3000, 3000, 100_000}[random.IntN(10)]
				values = append(values, fmt.Sprint(len(values), strings.Repeat(" ", padding)))
			}
		}
		var receipt client.Receipt
		for _, value := range values[first:] {
			if receipt, err = p.Submit(ctx, client.Record{Value: []byte(value)}); err != nil {
				return nil, err
			}
		}
		if offset, err := receipt.Wait(ctx); err != nil || offset != int64(len(values)-1) {
			return nil, fmt.Errorf("record %d was acknowledged at offset %d: %w", len(values)-1, offset, err)
		}
	}
	return values, p.Close(ctx)
}

// read takes in records until each partition has had its last.
func (h *history) read(ctx context.Context, consumer *client.Consumer) error {
	finished := 0
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		if want := len(h[record.Partition]); record.Offset != int64(want) {
			return fmt.Errorf("partition %d gave offset %d in place of %d", record.Partition, record.Offset, want)
		}
		h[record.Partition] = append(h[record.Partition], string(record.Value))
		if string(record.Value) == lastValue {
			if finished++; finished == partitions {
				return nil
			}
		}
	}
	return errors.New("a partition's last record is missing")
}
