package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/sc/store"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

const (
	maxAmbushes  = 15
	pollInterval = 250 * time.Millisecond
	maxEvents    = 2_000_000 // far beyond any run that is not going in circles
)

// Result is how a run went.
type Result struct {
	Err    error // has history.Violations in it if the checker found any
	Counts map[Event]int
	Totals history.Totals
}

// Run plays out a seed. Unless trace is nil, it is told all that happens.
func Run(seed uint64, trace io.Writer) (result Result) {
	w := newWorld(seed, trace)
	defer func() {
		if cause := recover(); cause != nil {
			result.Err = errors.Join(w.failure, fmt.Errorf("panic at %v: %v\n%s", w.now, cause, debug.Stack()))
		}
		result.Counts, result.Totals = w.counts, w.history.Totals()
	}()
	w.begin()
	w.runFor(w.tempo.lasts, func() bool { return false })
	return Result{Err: w.finish()}
}

// A world is one run.
type world struct {
	clock
	network
	trace   io.Writer
	history *history.History
	counts  map[Event]int
	failure error // what went wrong that the checker cannot see
	ended   context.Context
	pool    spoilingPool

	controller *controller
	nodes      []*node // by ID, from 1
	partitions []*partition

	storeOptions storage.Options
	usualLatency time.Duration
	usualSync    time.Duration
	scrubRate    float64 // for each tick

	tempo        tempo
	faults       []fault
	ambushRate   float64
	ambushesLeft int
	onAdmit      func(leader, joiner *node) // a trap, which springs once
	lasting      int                        // faults that have yet to end
	wound        *wound
	calm         bool // no more faults begin
	quiet        bool // no more records are made
	draining     bool // and all that can expire has to
}

func newWorld(seed uint64, trace io.Writer) *world {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	w := &world{trace: trace, history: history.New(), counts: map[Event]int{}, ended: ended}
	w.Rand = rand.New(rand.NewPCG(seed, 1))
	w.controller = &controller{world: w, state: store.NewState()}
	w.tempo = pick(w.Rand, tempos...)
	w.spells = w.tempo.spells
	w.usualLatency = pick(w.Rand, 200*time.Microsecond, 2*time.Millisecond, 20*time.Millisecond)
	w.usualSync = pick(w.Rand, 200*time.Microsecond, 5*time.Millisecond, 40*time.Millisecond)
	w.scrubRate = pick(w.Rand, 0, 0.05, 0.3)
	w.storeOptions = storage.Options{
		Random:       w.Uint64,
		ReserveBytes: -1,
		JournalBytes: pick[int64](w.Rand, 2<<10, 8<<10, 1<<20),
		MaxOpenFiles: pick(w.Rand, 4, 100),
	}
	for id := range pick[int32](w.Rand, 3, 3, 4, maxNodes) {
		n := &node{world: w, id: id + 1}
		n.mount(simdisk.New(w.Uint64()))
		w.nodes = append(w.nodes, n)
	}
	return w
}

func (w *world) begin() {
	w.controller.run()
	for _, n := range w.nodes {
		n.start()
	}
	w.runFor(time.Second, w.allServe)
	redundant := w.chance(0.6)
	for range 1 + w.IntN(3) {
		w.addPartition(redundant)
	}
	w.chooseFaults()
	w.ambushesLeft = maxAmbushes
	w.after(w.upTo(w.tempo.gap), w.trouble)
}

func (w *world) allServe() bool {
	return !slices.ContainsFunc(w.nodes, func(n *node) bool { return !n.serving() })
}

// runFor stops sooner once done is true, or at the first violation.
func (w *world) runFor(limit time.Duration, done func() bool) {
	for deadline := w.now + limit; w.now < deadline && w.history.Err() == nil && !done(); {
		for poll := w.now + pollInterval; w.now < poll; w.step() {
			if w.issued > maxEvents {
				panic("the cluster is going in circles")
			}
		}
	}
}

func (w *world) failf(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("at %v: %s", w.now, fmt.Sprintf(format, args...))
		w.tracef("FAILURE: %v", w.failure)
	}
}

// finish lets the cluster settle, and judges the run.
func (w *world) finish() error {
	defer func() {
		for _, n := range w.nodes {
			if n.running != nil {
				n.running.watch.end()
			}
		}
	}()
	unsettled := w.settle()
	if err := w.history.Err(); err != nil {
		return errors.Join(w.failure, err)
	}
	w.readFinalLogs(unsettled == nil)
	return errors.Join(unsettled, w.failure, w.history.Check())
}
