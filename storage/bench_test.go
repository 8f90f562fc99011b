package storage_test

import (
	"errors"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

const streamBatchBytes = 512 << 10

// An awaitedLog is a log whose syncs can be awaited.
type awaitedLog struct {
	*storage.Log
	synced chan struct{}
}

func openBenchStore(b *testing.B, dir string) *storage.Store {
	store, err := storage.Open(dir, storage.Options{})
	must(b, err)
	b.Cleanup(func() { must(b, store.Close()) })
	return store
}

func openAwaitedLog(tb testing.TB, store *storage.Store, partition int, segmentBytes int64) awaitedLog {
	synced := make(chan struct{}, 1)
	l, err := store.OpenLog(logID(int32(partition)), storage.LogConfig{SegmentBytes: segmentBytes, OnSync: func() {
		select {
		case synced <- struct{}{}:
		default:
		}
	}})
	must(tb, err)
	return awaitedLog{l, synced}
}

func (l awaitedLog) await(end int64) error {
	for l.Offsets().Synced < end {
		if err := l.Err(); err != nil {
			return err
		}
		<-l.synced
	}
	return nil
}

// pipeline appends to the logs in turn, with a bounded number unsynced in all.
func pipeline(b *testing.B, logs []awaitedLog, data batch.Batch, inFlight int) {
	type pending struct {
		log awaitedLog
		end int64
	}
	window := make([]pending, inFlight)
	await := func(p pending) {
		if p.end > 0 {
			must(b, p.log.await(p.end))
		}
	}
	b.SetBytes(int64(len(data)))
	b.ResetTimer()
	for i := range b.N {
		await(window[i%inFlight])
		l := logs[i%len(logs)]
		span, err := l.Append(b.Context(), data, 0, 0)
		if err != nil {
			b.Fatal(err)
		}
		window[i%inFlight] = pending{l, span.End}
	}
	for _, p := range window {
		await(p)
	}
	b.StopTimer()
}

func benchmarkAppend(b *testing.B, logCount, valueSize, inFlight int) {
	store := openBenchStore(b, b.TempDir())
	logs := make([]awaitedLog, logCount)
	for i := range logs {
		logs[i] = openAwaitedLog(b, store, i, 0)
	}
	pipeline(b, logs, newBatch(batch.Anonymous(), 1, valueSize, 0), inFlight)
}

func BenchmarkAppendStream(b *testing.B) { benchmarkAppend(b, 1, streamBatchBytes, batch.MaxInFlight) }
func BenchmarkAppendLone(b *testing.B)   { benchmarkAppend(b, 1, 128, 1) }

func BenchmarkAppendSmall(b *testing.B) {
	for _, logs := range []int{1, 100, 1000} {
		b.Run("logs="+strconv.Itoa(logs), func(b *testing.B) { benchmarkAppend(b, logs, 128, 256) })
	}
}

// BenchmarkDiskStream is what BenchmarkAppendStream is measured against.
func BenchmarkDiskStream(b *testing.B) {
	file, err := storage.OS().Create(filepath.Join(b.TempDir(), "file"))
	must(b, err)
	defer file.Close()
	data := newBatch(batch.Anonymous(), 1, streamBatchBytes, 0)
	b.SetBytes(int64(len(data)))
	for i := range b.N {
		_, err := file.WriteAt(data, int64(i*len(data)))
		must(b, err)
		if (i+1)%batch.MaxInFlight == 0 || i+1 == b.N {
			must(b, file.Sync())
		}
	}
	b.StopTimer()
}

// BenchmarkDiskOverwrite is what BenchmarkAppendLone is measured against.
func BenchmarkDiskOverwrite(b *testing.B) {
	const size, step = 1 << 20, 512
	file, err := storage.OS().Create(filepath.Join(b.TempDir(), "file"))
	must(b, err)
	defer file.Close()
	data := make([]byte, size)
	_, err = file.WriteAt(data, 0)
	must(b, err)
	must(b, file.Sync())
	for at := int64(0); b.Loop(); at = (at + step) % size {
		_, err := file.WriteAt(data[:step], at)
		must(b, err)
		must(b, file.Sync())
	}
}

// fill returns the folder of a closed store with a log of rising timestamps.
func fill(b *testing.B, batches, valueSize int, segmentBytes int64) string {
	dir := b.TempDir()
	store := openBenchStore(b, dir)
	l := openAwaitedLog(b, store, 0, segmentBytes)
	for i := range int64(batches) {
		_, err := l.Append(b.Context(), newBatch(batch.Anonymous(), 1, valueSize, i), 0, 0)
		must(b, err)
	}
	must(b, store.Close())
	return dir
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		name                        string
		batches, valueSize, perRead int
	}{
		{"large batches", 128, streamBatchBytes, 2},
		{"small batches", 64 << 10, 1 << 10, 1024},
		{"one small batch at a time", 64 << 10, 128, 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			l := openAwaitedLog(b, openBenchStore(b, fill(b, c.batches, c.valueSize, 0)), 0, 0)
			buf, end := make([]byte, 2<<20), int64(c.batches)
			reuse := func(size int) []byte { return buf[:size] }
			b.SetBytes(l.Bytes() / end * int64(c.perRead))
			b.ReportAllocs()
			for from := int64(0); b.Loop(); from = (from + int64(c.perRead)) % end {
				if _, err := l.Read(from, from+int64(c.perRead), len(buf), reuse); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkOffsetAt(b *testing.B) {
	const batches = 64 << 10
	l := openAwaitedLog(b, openBenchStore(b, fill(b, batches, 1<<10, 1<<20)), 0, 0)
	for at := int64(0); b.Loop(); at = (at + 7919) % batches {
		if offset, err := l.OffsetAt(at); offset != at || err != nil {
			b.Fatal(offset, err)
		}
	}
}

// BenchmarkStart goes from no store to one synced append in each log.
func BenchmarkStart(b *testing.B) {
	for _, count := range []int{1, 1000} {
		b.Run("logs="+strconv.Itoa(count), func(b *testing.B) {
			data := newBatch(batch.Anonymous(), 1, 128, 0)
			for b.Loop() {
				store := openBenchStore(b, filepath.Join(b.TempDir(), "logs"))
				logs := make([]awaitedLog, count)
				for i := range logs {
					logs[i] = openAwaitedLog(b, store, i, 0)
					_, err := logs[i].Append(b.Context(), data, 0, 0)
					must(b, err)
				}
				for _, l := range logs {
					must(b, l.await(1))
				}
				b.StopTimer()
				must(b, store.Close())
				b.StartTimer()
			}
		})
	}
}

func BenchmarkReopen1000Logs(b *testing.B) {
	dir, data := b.TempDir(), newBatch(batch.Anonymous(), 1, 128, 0)
	for b.Loop() {
		store := openBenchStore(b, dir)
		logs := make([]awaitedLog, 1000)
		for i := range logs {
			logs[i] = openAwaitedLog(b, store, i, 0)
		}
		b.StopTimer()
		for _, l := range logs {
			_, err := l.Append(b.Context(), data, 0, 0)
			must(b, err)
		}
		must(b, store.Close())
		b.StartTimer()
	}
}

// BenchmarkFirstOffsetAt has to look at the index file of every segment of 1 GiB.
func BenchmarkFirstOffsetAt(b *testing.B) {
	const batches = 32 << 10
	dir := fill(b, batches, 32<<10, 0)
	for b.Loop() {
		b.StopTimer()
		store := openBenchStore(b, dir)
		l := openAwaitedLog(b, store, 0, 0)
		b.StartTimer()
		offset, err := l.OffsetAt(batches - 1)
		b.StopTimer()
		must(b, errors.Join(err, store.Close()))
		equal(b, "offset", offset, batches-1)
		b.StartTimer()
	}
}
