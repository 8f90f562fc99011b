package storage_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

var (
	seedCount = flag.Uint64("seeds", 150, "how many seeds the crash simulation runs")
	firstSeed = flag.Uint64("seed", 0, "the crash simulation's first seed")
)

// S1 to S4, S6, S7, S10, S11, S13, P1: whatever happens, and whenever the power
// goes, no synced record is lost or changed, no refused or cut one appears, and
// all damage can be repaired.
func TestCrashSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		if sim := newSimulation(seed); sim.run() != nil {
			t.Fatalf("-seed %d -seeds 1:\n%s\n%v", seed, strings.Join(sim.history, "\n"), sim.failure)
		}
	}
}

func TestSimulationNoticesAMissingSync(t *testing.T) {
	for name, skipped := range map[string]func(simdisk.Op) bool{
		"journal":      is(simdisk.Sync, ".journal"),
		"segment":      is(simdisk.Sync, ".log"),
		"catalog":      is(simdisk.Sync, "catalog"),
		"store folder": is(simdisk.SyncDir, storeDir),
		"log folder":   is(simdisk.SyncDir, "-0"),
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(200) {
				sim := newSimulation(seed)
				sim.skipped = skipped
				if err := sim.run(); err != nil {
					t.Logf("seed %d: %v", seed, err)
					return
				}
			}
			t.Error("no seed failed")
		})
	}
}

func TestSimulationReplaysExactly(t *testing.T) {
	for seed := range uint64(3) {
		first, second := newSimulation(seed), newSimulation(seed)
		must(t, errors.Join(first.run(), second.run()))
		if first.trace != second.trace || !slices.Equal(first.history, second.history) {
			t.Errorf("two runs of seed %d differ", seed)
		}
	}
}

// A simulation drives a store from one goroutine, and compares it with a model.
type simulation struct {
	random  *rand.Rand
	disk    *simdisk.Disk
	store   *storage.Store
	logs    []*modelLog
	jobs    []func()
	skipped func(simdisk.Op) bool

	opsLeft     int     // until the process halts; negative for never
	errorChance float64 // of each operation
	inJob       bool
	lastID      int64

	history []string
	trace   uint64 // a hash of all file operations
	failure error
}

// A modelLog is what a log must and may hold.
type modelLog struct {
	id           storage.LogID
	segmentBytes int64
	log          *storage.Log
	batches      []batch.Batch // all that may be there, and those that were trimmed
	start        int64
	maybeStart   int64 // a trim to here has failed, and may yet take effect
	synced       int64
	epoch        int32
	removing     bool

	doomed  bool // it is flushed, and its files are to be damaged once the process stops
	damaged bool // some of its batches may be unreadable
	cached  bool // a repair failed to sync, so the page cache may hide damage
}

func newSimulation(seed uint64) *simulation {
	s := &simulation{random: rand.New(rand.NewPCG(seed, 1)), disk: simdisk.New(seed)}
	for i := range 1 + s.random.IntN(6) {
		s.logs = append(s.logs, &modelLog{
			id:           storage.LogID{Topic: uint64(i / 2), Partition: int32(i % 2)},
			segmentBytes: pick(s, int64(1024), 8<<10, 256<<10, 0),
		})
	}
	return s
}

func pick[T any](s *simulation, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *simulation) note(format string, args ...any) {
	s.history = append(s.history, fmt.Sprintf(format, args...))
}

func (s *simulation) fail(format string, args ...any) {
	if s.failure == nil {
		s.failure = fmt.Errorf(format, args...)
	}
}

func (s *simulation) run() error {
	for range 12 {
		s.live(pick(s, -1, s.random.IntN(40), s.random.IntN(400)), pick(s, 0, 0, 0.003, 0.03), s.random.IntN(80))
		if s.random.IntN(3) == 0 {
			s.note("kill")
			s.disk = s.disk.Kill()
		} else {
			s.note("power cut")
			s.disk = s.disk.PowerCut()
			for _, m := range s.logs {
				m.cached = false
			}
		}
		for _, m := range s.logs {
			s.damage(m)
		}
	}
	s.live(-1, 0, 0)
	return s.failure
}

// live is one life of the process.
func (s *simulation) live(ops int, errorChance float64, steps int) {
	if s.failure != nil {
		return
	}
	s.note("start, for %d operations with errors at %v", ops, errorChance)
	s.opsLeft, s.errorChance, s.jobs = ops, errorChance, nil
	s.disk.SetFault(s.fault)
	var err error
	s.store, err = storage.Open(storeDir, storage.Options{
		FS:           s.disk,
		JournalBytes: pick(s, int64(2<<10), 32<<10, 0),
		MaxOpenFiles: pick(s, 2, 0),
		Now:          func() time.Time { return time.Unix(1e9, 0) },
		Random:       s.random.Uint64,
		Schedule:     func(job func()) { s.jobs = append(s.jobs, job) },
	})
	if !s.succeeded("open", err) {
		return
	}
	for _, m := range s.logs {
		m.log = nil
	}
	for _, m := range s.logs {
		if m.removing {
			s.remove(m)
		} else if steps == 0 || s.random.IntN(8) > 0 {
			s.open(m)
		}
	}
	for i := 0; i < steps && !s.disk.Halted() && s.failure == nil; i++ {
		s.step(pick(s, s.logs...))
	}
	for _, m := range s.logs {
		for ops < 0 && errorChance == 0 && steps == 0 && m.damaged && !m.cached && m.log != nil && s.failure == nil {
			s.repair(m)
		}
	}
	if steps > 0 && s.random.IntN(4) == 0 {
		s.doom(pick(s, s.logs...))
	}
	if s.random.IntN(6) == 0 {
		s.succeeded("close", s.store.Close())
		if open := s.disk.OpenFiles(); open != 0 {
			s.fail("%d files are open after Close", open)
		}
	}
}

func (s *simulation) fault(op simdisk.Op) error {
	hash := fnv.New64()
	_, _ = fmt.Fprint(hash, s.trace, op)
	s.trace = hash.Sum64()
	if s.inJob && op.Kind == simdisk.Sync && s.random.IntN(3) == 0 {
		// Appends go on during a sync. A failed one would wait for the sync.
		s.inJob = false
		s.withoutFaults(func() { s.append(pick(s, s.logs...)) })
		s.inJob = true
	}
	if s.opsLeft--; s.opsLeft == -1 {
		s.note("halt at %v", op)
		return simdisk.ErrHalted
	}
	if s.random.Float64() < s.errorChance {
		s.note("fail %v", op)
		return pick(s, syscall.EIO, syscall.ENOSPC)
	}
	if s.skipped != nil && s.skipped(op) {
		return simdisk.ErrSkip
	}
	return nil
}

func (s *simulation) withoutFaults(do func()) {
	ops, chance := s.opsLeft, s.errorChance
	s.opsLeft, s.errorChance = -1, 0
	do()
	s.opsLeft, s.errorChance = ops, chance
}

// succeeded accepts an error only if a fault can explain it.
func (s *simulation) succeeded(what string, err error) bool {
	s.note("%s: %v", what, err)
	if errors.Is(err, storage.ErrCorrupt) || err != nil && s.errorChance == 0 && !s.disk.Halted() {
		s.fail("%s: %w", what, err)
	}
	return err == nil
}

func (s *simulation) step(m *modelLog) {
	switch n := s.random.IntN(100); {
	case m.removing || n < 1:
		s.remove(m)
	case m.log == nil:
		s.open(m)
	case m.damaged && n < 25:
		s.repair(m)
	case n < 45:
		s.append(m)
	case n < 80:
		s.runJob()
	case n < 85:
		s.retry(m)
	case n < 90:
		s.truncate(m)
	case n < 94:
		s.trim(m)
	case n < 97:
		s.succeeded("checkpoint", s.store.Checkpoint())
	default:
		s.compare(m)
	}
}

func (s *simulation) runJob() {
	if len(s.jobs) == 0 {
		return
	}
	i := s.random.IntN(len(s.jobs))
	job := s.jobs[i]
	s.jobs = slices.Delete(s.jobs, i, i+1)
	s.note("job")
	s.inJob = true
	job()
	s.inJob = false
}

func (s *simulation) open(m *modelLog) {
	log, err := s.store.OpenLog(m.id, storage.LogConfig{SegmentBytes: m.segmentBytes, OnSync: func() {
		if m.log != nil {
			m.synced = max(m.synced, min(m.log.Offsets().Synced, m.end()))
		}
	}})
	if !s.succeeded(fmt.Sprint("open ", m.id), err) {
		return
	}
	got := log.Offsets()
	s.note("%+v", got)
	if got.Start < m.start || got.Start > m.maybeStart || got.Synced < m.synced || got.Appended > m.end() || got.Synced != got.Appended {
		s.fail("%v recovered as %+v; it had start %d, synced %d, end %d", m.id, got, m.start, m.synced, m.end())
	}
	m.log, m.start, m.maybeStart, m.synced = log, got.Start, got.Start, got.Synced
	m.cut(got.Appended)
	s.compare(m)
}

func (m *modelLog) end() int64 {
	if len(m.batches) == 0 {
		return m.start
	}
	return max(m.start, m.batches[len(m.batches)-1].NextOffset())
}

func (m *modelLog) cut(end int64) {
	m.batches = slices.DeleteFunc(m.batches, func(b batch.Batch) bool { return b.NextOffset() > end })
}

func (s *simulation) compare(m *modelLog) {
	if s.disk.Halted() || m.log.Err() != nil {
		return
	}
	s.withoutFaults(func() {
		if m.damaged {
			s.compareDamaged(m)
			return
		}
		got, err := readAll(m.log, m.start, pick(s, 1, 4<<10, 1<<20))
		want := slices.DeleteFunc(slices.Clone(m.batches), func(b batch.Batch) bool { return b.NextOffset() <= m.start })
		if err := errors.Join(err, m.log.Damage()); err != nil {
			s.fail("read %v: %w", m.id, err)
		} else if !slices.EqualFunc(got, want, func(a, b batch.Batch) bool { return bytes.Equal(a, b) }) {
			s.fail("%v has %d batches that are not the %d that were written", m.id, len(got), len(want))
		}
	})
}

// tryAppend never blocks.
func tryAppend(m *modelLog, b batch.Batch, resentAfter time.Duration) (storage.Span, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return m.log.Append(ctx, b, m.epoch, resentAfter)
}

// refusedFairly reports an error that says nothing against the log: it is
// busy, or has lost track of a producer whose batches were trimmed or lost.
func (m *modelLog) refusedFairly(err error) bool {
	return errors.Is(err, context.Canceled) ||
		(m.start > 0 || m.log.Damage() != nil) && (errors.Is(err, storage.ErrUnknownProducer) || errors.Is(err, storage.ErrSequenceGap))
}

func (s *simulation) append(m *modelLog) {
	if m.log == nil || m.log.Err() != nil {
		return
	}
	s.lastID++
	producer := batch.Producer{ID: s.lastID}
	if n := len(m.batches); n > 0 && s.random.IntN(4) > 0 {
		producer = batch.Producer{ID: m.batches[n-1].ProducerID(), Sequence: m.batches[n-1].NextSequence()}
	}
	if s.random.IntN(10) == 0 {
		m.epoch++
	}
	// Sizes repeat, so that stale bytes line up with new ones.
	b := newBatch(producer, pick(s, 1, 1, 3), pick(s, 20, 20, 20, 20, 20, 300, 300, 300, 3000, 3000, 24<<10), s.lastID)
	span, err := tryAppend(m, b, 0)
	if m.refusedFairly(err) {
		return
	}
	if s.succeeded(fmt.Sprint("append ", len(b), " bytes to ", m.id, span), err) && span.Base != m.end() {
		s.fail("appended at %d, not %d", span.Base, m.end())
	}
	if err == nil || errors.Is(err, storage.ErrOffline) {
		m.batches = append(m.batches, b)
	}
}

func (s *simulation) retry(m *modelLog) {
	if len(m.batches) == 0 || m.log.Err() != nil {
		return
	}
	b := pick(s, m.batches[max(len(m.batches)-batch.MaxInFlight, 0):]...)
	if m.log.Damage() != nil {
		return
	}
	span, err := tryAppend(m, slices.Clone(b), time.Second)
	if !m.refusedFairly(err) && span != (storage.Span{Base: b.BaseOffset(), End: b.NextOffset()}) {
		s.fail("the retry of %v at %d gave %v, %v", m.id, b.BaseOffset(), span, err)
	}
}

func (s *simulation) truncate(m *modelLog) {
	if m.log.Err() != nil || m.maybeStart > m.start {
		return
	}
	offset := max(m.start, m.end()-s.random.Int64N(12))
	end := offset
	for _, b := range m.batches {
		if b.BaseOffset() < offset && offset < b.NextOffset() {
			end = max(b.BaseOffset(), m.start)
		}
	}
	if m.damaged {
		offset = end // Nothing says where a lost batch begins.
	}
	err := m.log.TruncateTail(offset)
	if err == nil || m.log.Err() != nil {
		m.synced = min(m.synced, end)
	}
	if s.succeeded(fmt.Sprint("truncate ", m.id, " at ", offset), err) {
		m.cut(end)
		if got := m.log.Offsets().Appended; got != end {
			s.fail("truncated to %d, not %d", got, end)
		}
	}
}

func (s *simulation) trim(m *modelLog) {
	if m.log.Err() != nil {
		return
	}
	offset := pick(s, m.start+s.random.Int64N(m.end()-m.start+1), min(m.start+1, m.end()), m.end())
	m.maybeStart = max(m.maybeStart, offset)
	s.succeeded(fmt.Sprint("trim ", m.id, " to ", offset), m.log.TrimHead(offset))
	m.start = m.log.Offsets().Start
}

func (s *simulation) remove(m *modelLog) {
	m.removing, m.log = true, nil
	if s.succeeded(fmt.Sprint("remove ", m.id), s.store.RemoveLog(m.id)) {
		*m = modelLog{id: m.id, segmentBytes: m.segmentBytes}
	}
}
