package client_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestStartsAndStops(t *testing.T) {
	r, c := start(t, client.SegmentSize(1024))
	epoch := time.UnixMilli(1_700_000_000_000)
	p := r.Producer(c)
	for i := range 100 {
		r.Must(p.Send(r.Ctx, client.Record{Value: []byte(strconv.Itoa(i)), Time: epoch.Add(time.Duration(i) * time.Second)}))
		if i%7 == 0 {
			r.Must(p.Flush(r.Ctx))
		}
	}
	r.Must(p.Close(r.Ctx))

	for name, test := range map[string]struct {
		option      client.ConsumerOption
		first, last int
	}{
		"beginning":       {client.FromBeginning(), 0, 99},
		"head":            {client.FromHead(10), 10, 99},
		"beyond the head": {client.FromHead(math.MaxInt64), 100, 99},
		"end":             {client.FromEnd(0), 100, 99},
		"tail":            {client.FromEnd(3), 97, 99},
		"beyond the tail": {client.FromEnd(500), 0, 99},
		"offset":          {client.FromOffset(45), 45, 99},
		"time":            {client.FromTime(epoch.Add(61500 * time.Millisecond)), 62, 99},
		"future":          {client.FromTime(epoch.Add(time.Hour)), 100, 99},
		"stop":            {client.StopAfter(10), 0, 10},
		"late stop":       {client.StopAfter(math.MaxInt64), 0, 99},
	} {
		got, err := r.Read(c, test.option)
		if want := nodetest.Numbers(test.first, test.last); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}

	_, err := r.Read(c, client.FromOffset(101))
	wantError(t, err, client.ErrOffsetOutOfRange, "0 to 100")
	_, err = r.Read(c, client.FromEnd(-1))
	wantError(t, err, client.ErrInvalid)
	_, err = r.Read(c, client.OnlyPartitions(1))
	wantError(t, err, client.ErrInvalid, "no partition 1")
}

func TestStartAndEndAreFixedWhenTheConsumerIsMade(t *testing.T) {
	r, c := start(t)
	r.Produce(c, "before")
	follower, bounded := r.Consumer(c), r.Consumer(c, client.FromBeginning(), client.StopAtEnd())
	r.Produce(c, "after")
	r.Want("after")(r.Take(follower, 1))
	r.Want("before")(r.Take(bounded, -1))
}

func TestALoopCanBeLeftAndTakenUpAgain(t *testing.T) {
	r, c := start(t)
	r.Produce(c, "a", "b", "c")
	idle, becomeIdle := context.WithCancel(r.Ctx)
	var watching bool
	consumer := r.Consumer(c, client.FromBeginning(), client.OnIdle(func() {
		if watching {
			becomeIdle()
		}
	}))
	r.Want("a")(r.Take(consumer, 1))
	r.Want("b", "c")(r.Take(consumer, 2))

	watching = true
	for _, err := range consumer.Records(idle) {
		wantError(t, err, context.Canceled)
	}
	r.Produce(c, "d")
	r.Want("d")(r.Take(consumer, 1))
}

func TestEachPartitionIsReadInOrder(t *testing.T) {
	r, c := start(t, client.Partitions(5))
	r.Produce(c, nodetest.Numbers(0, 49_999)...)
	next := map[int]int64{}
	for record, err := range r.Consumer(c, client.FromBeginning(), client.StopAtEnd(), client.OnlyPartitions(4, 1, 2, 1)).Records(r.Ctx) {
		r.Must(err)
		if record.Offset != next[record.Partition] {
			t.Fatalf("partition %d went from offset %d to %d", record.Partition, next[record.Partition], record.Offset)
		}
		next[record.Partition]++
	}
	if fmt.Sprint(next) != "map[1:10000 2:10000 4:10000]" {
		t.Errorf("read %v", next)
	}
}

func TestAConsumerResumesWithNoGapOrRepeat(t *testing.T) {
	r, _ := start(t, client.SegmentSize(256<<10))
	c := r.Client(client.Pool(new(nodetest.PoisonPool)))
	var want []string
	for i := range 20_000 { // several times the read-ahead
		want = append(want, fmt.Sprintf("%01000d", i))
	}
	r.Produce(c, want...)

	var kept []client.Record
	for record, err := range r.Consumer(c, client.FromBeginning(), client.StopAtEnd()).Records(r.Ctx) {
		r.Must(err)
		switch kept = append(kept, record); len(kept) {
		case 1, 9000:
			r.Network.Cut()
		case 3000:
			r.Stop()
			r.Resume()
		}
	}
	var got []string
	for _, record := range kept {
		got = append(got, string(record.Value))
	}
	r.Want(want...)(got, nil)
}

// G4
func TestAStalledConsumerHoldsItsStreamBack(t *testing.T) {
	r, c := start(t)
	stalled := r.Consumer(r.Client())
	values := slices.Repeat([]string{strings.Repeat("x", 100<<10)}, 300)
	r.Produce(c, values...)
	r.Until("the read-ahead has arrived", func() bool { return r.Network.Received() > 4<<20 })
	r.Produce(c, values...)
	if received := r.Network.Received(); received > 6<<20 {
		t.Errorf("%d bytes were sent to a consumer that reads nothing", received)
	}
	r.Want(append(values, values...)...)(r.Take(stalled, 2*len(values)))
}

func TestAFailedReadReachesTheConsumer(t *testing.T) {
	r, c := start(t)
	r.Produce(c, "a")
	for fault, kind := range map[error]error{syscall.EIO: client.ErrCorrupt, syscall.EMFILE: client.ErrUnavailable} {
		r.Disk.SetFault(func(op simdisk.Op) error {
			if op.Kind == simdisk.Read {
				return fault
			}
			return nil
		})
		_, err := r.Read(c, client.GiveUpAfter(100*time.Millisecond))
		wantError(t, err, kind, fault.Error())
	}
}

func TestAConsumerCanGiveUp(t *testing.T) {
	r, c := start(t)
	consumer := r.Consumer(c, client.GiveUpAfter(50*time.Millisecond))
	r.Stop()
	_, err := r.Take(consumer, 1)
	wantError(t, err, client.ErrUnavailable)
}
