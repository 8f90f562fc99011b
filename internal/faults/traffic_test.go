package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/wire"
)

const (
	maxBurst      = 8
	maxUnanswered = 4096
	// One record in oneLargeIn is too large for the journal.
	oneLargeIn, largeBytes = 500, 80 << 10

	askEndEvery = 400 * time.Millisecond
	// queryPatience is short, to move on from a silent leader.
	queryPatience = 2 * time.Second
)

// maxPause is between a producer's bursts. It is long because many trials share the
// cores, and the soak shortens it.
var maxPause = 300 * time.Millisecond

// clientsBeside is how many use each topic beside the plain one. The soak raises it.
var clientsBeside = 1

// keys has a key for each partition of a topic that has up to three.
var keys = []string{"k5", "k6", "k8"}

// traffic is a trial's producers and consumers. None may ever get an error.
type traffic struct {
	*trial
	clients  []*client.Client
	progress *progress
	writers  *crew // nil while paused
	readers  *crew
}

// A crew is goroutines that stop together.
type crew struct {
	ctx     context.Context
	dismiss context.CancelFunc
	working sync.WaitGroup
}

func newCrew(ctx context.Context) *crew {
	c := new(crew)
	c.ctx, c.dismiss = context.WithCancel(ctx)
	return c
}

func (c *crew) stop() {
	c.dismiss()
	c.working.Wait()
}

func startTraffic(r *trial) *traffic {
	r.t.Helper()
	f := &traffic{trial: r, progress: newProgress(len(r.logs)), readers: newCrew(r.Ctx)}
	clients := 2 // each with a producer and a consumer
	if r.topic != topic {
		clients = clientsBeside
	}
	for i := range clients {
		// Any one address must do, and that node will fail too.
		c := r.connect(client.Addresses(r.nodes.Addrs()[i]))
		f.clients = append(f.clients, c)
		f.readers.working.Go(func() {
			err := r.read(f.readers.ctx, c, f.progress.noteRead)
			for r.overtaken(err) {
				err = r.read(f.readers.ctx, c, f.progress.noteRead)
			}
			if f.readers.ctx.Err() == nil {
				r.fail(fmt.Errorf("a consumer of %s ended: %v", r.topic, err))
			}
		})
	}
	f.readers.working.Go(func() {
		for wire.Pause(f.readers.ctx, askEndEvery) {
			r.askEnds(f.readers.ctx)
		}
	})
	r.t.Cleanup(f.stop)
	f.resumeWriting()
	return f
}

func (f *traffic) stop() {
	f.pauseWriting()
	f.readers.stop()
}

// pauseWriting returns once every record sent has been acknowledged.
func (f *traffic) pauseWriting() {
	if f.writers != nil {
		f.writers.stop()
		f.writers = nil
	}
}

func (f *traffic) resumeWriting() {
	f.t.Helper()
	if f.writers != nil {
		return
	}
	writers := newCrew(f.Ctx)
	f.writers = writers
	for _, c := range f.clients {
		producer, err := c.Producer(f.Ctx, f.topic)
		f.Must(err)
		random, unanswered := rand.New(rand.NewPCG(f.random.Uint64(), 0)), make(chan sent, maxUnanswered)
		writers.working.Go(func() {
			defer close(unanswered)
			f.check(f.write(writers.ctx, producer, random, unanswered))
		})
		writers.working.Go(func() {
			for s := range unanswered {
				f.check(f.settle(s))
			}
			f.check(producer.Close(f.Ctx))
		})
	}
}

func (f *traffic) check(err error) {
	if err != nil {
		f.fail(fmt.Errorf("a producer of %s failed: %w", f.topic, err))
	}
}

// A sent is a record that awaits its answer.
type sent struct {
	record  *history.Record
	receipt client.Receipt
	at      time.Time
	placed  func(offset int64) // tells the ledger
}

// write sends bursts of records, without waiting for answers, until ctx ends.
func (f *traffic) write(ctx context.Context, producer *client.Producer, random *rand.Rand, unanswered chan<- sent) error {
	var sources []*history.Producer
	for _, log := range f.logs {
		sources = append(sources, log.Producer())
	}
	for again := true; again; again = wire.Pause(ctx, time.Duration(random.Int64N(int64(maxPause)))) {
		for range 1 + random.IntN(maxBurst) {
			partition, size := random.IntN(len(sources)), random.IntN(400)
			if random.IntN(oneLargeIn) == 0 {
				size = largeBytes
			}
			record, draft := f.draft(sources[partition], partition, size, random)
			s := sent{at: time.Now(), record: record, placed: f.ledger.enter(len(draft.Value))}
			var err error
			if s.receipt, err = producer.Submit(f.Ctx, draft); err != nil {
				return err
			}
			unanswered <- s
		}
	}
	return nil
}

func (f *traffic) settle(s sent) error {
	offset, err := s.receipt.Wait(f.Ctx)
	if tell(s.record, offset, err) == nil {
		s.placed(offset)
		f.progress.noteAcknowledged(s.receipt.Partition, offset, s.at)
	}
	return err
}

// tell gives the checker a record's answer, and returns its error.
func tell(record *history.Record, offset int64, err error) error {
	switch {
	case err == nil:
		record.Acknowledged(offset)
	case !errors.Is(err, client.ErrOutcomeUnknown):
		record.Refused()
	}
	return err
}

// askEnds shows the checker the partitions' end offsets (R8), and reports whether
// all were given.
func (r *trial) askEnds(ctx context.Context) (all bool) {
	var answered []func(int64)
	for _, log := range r.logs {
		answered = append(answered, log.AskEnd())
	}
	ctx, cancel := context.WithTimeout(ctx, queryPatience)
	defer cancel()
	partitions, _ := r.admin.Partitions(ctx, r.topic) // a query may fail, but never mislead
	given := 0
	for _, p := range partitions {
		if p.Err == nil {
			answered[p.Partition](p.EndOffset)
			r.weighRemoval(p.StartOffset)
			r.logs[p.Partition].StartsAt(p.Leader, p.StartOffset, false) // a slow answer may be out of date
			r.logs[p.Partition].Removed(p.StartOffset)
			given++
		}
	}
	return given == len(r.logs)
}
