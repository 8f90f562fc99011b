package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	storeDir = "/logs"
	// Value sizes for batches that go through the journal, and that do not.
	small = 100
	large = 70 << 10
)

// A rig is a store on a simulated disk, whose background jobs run only when told.
type rig struct {
	t            *testing.T
	disk         *simdisk.Disk
	opts         storage.Options
	segmentBytes int64
	store        *storage.Store
	logs         map[int32]*storage.Log
	written      map[int32][]batch.Batch
	jobs         []func()
	now          time.Time
	output       bytes.Buffer // of the logger
	stamp        int64
}

func newRig(t *testing.T, seed uint64, configure ...func(*rig)) *rig {
	t.Helper()
	r := &rig{t: t, disk: simdisk.New(seed), written: map[int32][]batch.Batch{}, now: time.Unix(1e9, 0)}
	r.opts = storage.Options{
		Logger:   slog.New(slog.NewTextHandler(&r.output, nil)),
		Now:      func() time.Time { return r.now },
		Schedule: func(job func()) { r.jobs = append(r.jobs, job) },
	}
	for _, c := range configure {
		c(r)
	}
	must(t, r.open())
	return r
}

func segmentsOf(bytes int64) func(*rig) { return func(r *rig) { r.segmentBytes = bytes } }
func journalOf(bytes int64) func(*rig)  { return func(r *rig) { r.opts.JournalBytes = bytes } }

func (r *rig) open() (err error) {
	r.opts.FS, r.logs, r.jobs = r.disk, map[int32]*storage.Log{}, nil
	r.store, err = storage.Open(storeDir, r.opts)
	return err
}

// stop ends the process. It returns with the next one's disk, ready for edits.
type stop func(*rig)

func closed(r *rig) {
	r.t.Helper()
	must(r.t, r.store.Close())
	r.disk = r.disk.PowerCut()
}

// shutDown is like closed, but what was not worth a sync survives too.
func shutDown(r *rig) {
	r.t.Helper()
	must(r.t, r.store.Close())
	killed(r)
}

func killed(r *rig)   { r.disk = r.disk.Kill() }
func powerCut(r *rig) { r.disk = r.disk.PowerCut() }

func everyStop() map[string]stop {
	return map[string]stop{"closed": closed, "killed": killed, "power cut": powerCut}
}

func (r *rig) restart(how stop, meanwhile ...func()) {
	r.t.Helper()
	how(r)
	for _, do := range meanwhile {
		do()
	}
	must(r.t, r.open())
}

func logID(partition int32) storage.LogID { return storage.LogID{Topic: 1, Partition: partition} }

func (r *rig) log(partition int32) *storage.Log {
	r.t.Helper()
	if r.logs[partition] == nil {
		l, err := r.store.OpenLog(logID(partition), storage.LogConfig{SegmentBytes: r.segmentBytes})
		must(r.t, err)
		r.logs[partition] = l
	}
	return r.logs[partition]
}

// step runs the oldest job.
func (r *rig) step() {
	job := r.jobs[0]
	r.jobs = r.jobs[1:]
	job()
}

// settle runs jobs until there are none.
func (r *rig) settle() {
	for len(r.jobs) > 0 {
		r.step()
	}
}

// tryAppend appends a batch of one record, whose timestamp is ten more than the last.
func (r *rig) tryAppend(partition int32, size int) error {
	r.stamp += 10
	b := newBatch(batch.Anonymous(), 1, size, r.stamp)
	_, err := r.log(partition).Append(r.t.Context(), b, 5, 0)
	if err == nil {
		r.written[partition] = append(r.written[partition], b)
	}
	return err
}

func (r *rig) append(partition int32, size int) {
	r.t.Helper()
	must(r.t, r.tryAppend(partition, size))
}

// produce appends count batches, and syncs each.
func (r *rig) produce(partition int32, count, size int) {
	r.t.Helper()
	for range count {
		r.append(partition, size)
		r.settle()
	}
	ends := r.log(partition).Offsets()
	equal(r.t, "synced end", ends.Synced, ends.Appended)
}

// wantIntact checks that a log holds all that was written to it.
func (r *rig) wantIntact(partition int32) {
	r.t.Helper()
	r.wantLost(partition, storage.Span{})
	must(r.t, r.log(partition).Damage())
}

// wantLost checks that the first lost offset cannot be read, that those outside
// the span can, and that no read gives wrong bytes.
func (r *rig) wantLost(partition int32, lost storage.Span) {
	r.t.Helper()
	l := r.log(partition)
	ends := l.Offsets()
	equal(r.t, "end", ends.Appended, int64(len(r.written[partition])))
	for offset := ends.Start; offset < ends.Appended; offset++ {
		got, err := l.Read(offset, ends.Appended, 1, allocate)
		if offset < lost.Base || offset >= lost.End || offset > lost.Base && err == nil {
			must(r.t, err)
			if !bytes.Equal(got, r.written[partition][offset]) {
				r.t.Fatalf("offset %d has the wrong bytes", offset)
			}
			continue
		}
		wantError(r.t, err, storage.ErrCorrupt)
		damage, _ := errors.AsType[*storage.CorruptError](err)
		if offset < damage.Lost.Base || offset >= damage.Lost.End || !strings.Contains(err.Error(), ".log") {
			r.t.Fatalf("reading offset %d: %v does not name it and its file", offset, err)
		}
	}
}

func (r *rig) wantLogged(text string) {
	r.t.Helper()
	if !strings.Contains(r.output.String(), text) {
		r.t.Fatalf("%q was not logged in:\n%s", text, &r.output)
	}
}

func logDir(partition int32) string { return filepath.Join(storeDir, logID(partition).String()) }

// files returns the paths in dir that end with suffix, in order.
func (r *rig) files(dir, suffix string) (paths []string) {
	r.t.Helper()
	entries, err := r.disk.List(dir)
	must(r.t, err)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, suffix) {
			paths = append(paths, filepath.Join(dir, entry.Name))
		}
	}
	return paths
}

func (r *rig) segments(partition int32) []string { return r.files(logDir(partition), ".log") }

func (r *rig) read(path string) []byte {
	r.t.Helper()
	data, err := storage.ReadFile(r.disk, path)
	must(r.t, err)
	return data
}

func (r *rig) edit(path string, change func([]byte) []byte) {
	r.t.Helper()
	must(r.t, r.disk.Edit(path, change))
}

func flip(at int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[at] ^= 1
		return data
	}
}

func cutOff(n int) func([]byte) []byte {
	return func(data []byte) []byte { return data[:len(data)-n] }
}

// is matches operations by kind and by the end of their path.
func is(kind simdisk.Kind, suffix string) func(simdisk.Op) bool {
	return func(op simdisk.Op) bool { return op.Kind == kind && strings.HasSuffix(op.Path, suffix) }
}

// failOnce fails the next operation that matches.
func (r *rig) failOnce(match func(simdisk.Op) bool, err error) {
	r.disk.SetFault(func(op simdisk.Op) error {
		if !match(op) {
			return nil
		}
		r.disk.SetFault(nil)
		return err
	})
}

// count counts matching operations from now on.
func (r *rig) count(match func(simdisk.Op) bool) *int {
	n := new(int)
	r.disk.SetFault(func(op simdisk.Op) error {
		if match(op) {
			*n++
		}
		return nil
	})
	return n
}

// newBatch returns a batch whose values and timestamps are made from stamp.
func newBatch(producer batch.Producer, records, valueSize int, stamp int64) batch.Batch {
	value := bytes.Repeat(fmt.Appendf(nil, "%9d,", stamp), valueSize/10+1)[:valueSize]
	var builder batch.Builder
	for i := range int64(records) {
		builder.Add(&batch.Record{Offset: i, Timestamp: stamp + i, Value: value})
	}
	b := builder.Finish()
	b.Seal(producer)
	return b
}

func allocate(size int) []byte { return make([]byte, size) }

// readAll returns a log's batches from an offset on, up to the first error.
func readAll(l *storage.Log, from int64, maxBytes int) (batches []batch.Batch, err error) {
	for end := l.Offsets().Appended; from < end; {
		data, err := l.Read(from, end, maxBytes, allocate)
		if err != nil {
			return batches, err
		}
		for first := true; first || len(data) > 0; first = false {
			var b batch.Batch
			if b, data, err = batch.Cut(data); err != nil {
				return batches, err
			}
			batches, from = append(batches, slices.Clip(b)), b.NextOffset()
		}
	}
	return batches, nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %+v, want %+v", what, got, want)
	}
}
