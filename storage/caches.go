package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/leatstream/leat/internal/batch"
)

// snapshotSlots is how many producer snapshots a log keeps. The older one is
// for when the newer is torn, or the tail that it describes is cut.
const snapshotSlots = 2

const cacheNotSaved = "could not save an index or a producer snapshot"

// A cacheStamp heads a cache file, and says what it was derived from. Offset
// and epoch together identify a log's history up to that point.
type cacheStamp struct {
	log   LogID
	end   int64
	epoch int32 // of the record before end
}

func (l *Log) newCacheEncoder(end int64, epochs epochTable) encoder {
	e := newEncoder(nil)
	e.logID(l.id)
	e.ints(end, int64(epochs.at(end-1)))
	return e
}

// readCache returns a decoder of a cache file, and the offset that the file
// reaches. The decoder has failed unless the file is whole and describes this
// log below maxEnd.
func (l *Log) readCache(path string, t tag, maxEnd int64, epochs epochTable) (d *decoder, end int64, err error) {
	data, err := ReadFile(l.store.opts.FS, path)
	d = newDecoder(t, data)
	stamp := cacheStamp{log: d.logID(), end: d.int(), epoch: int32(d.int())}
	if errors.Is(err, fs.ErrNotExist) {
		return d, 0, nil
	}
	if d.failed || stamp.end > maxEnd || stamp != (cacheStamp{l.id, stamp.end, epochs.at(stamp.end - 1)}) {
		// Left alone, it could come to look right once the log has grown again.
		d.fail()
		return d, 0, l.store.opts.FS.RemoveAll(path)
	}
	return d, stamp.end, nil
}

// loadIndex reads a segment's index file, and scans whatever that does not cover.
func (l *Log) loadIndex(v segmentView) (x *index, scanned int64, err error) {
	d, _, err := l.readCache(l.path(indexKind, v.segment.base), indexTag, v.end, v.epochs)
	if err != nil {
		return nil, 0, err
	}
	if x = decodeIndex(d); !d.done() || x.entries[0].offset != v.segment.base {
		x = newIndex(v.segment.base)
	}
	loaded := x.tip.at
	err = l.extendIndex(x, v)
	return x, x.tip.at - loaded, err
}

// saveIndex writes the index of flushed batches. It is not worth a sync.
func (l *Log) saveIndex(x index, epochs epochTable) {
	if x.tip.at == 0 {
		return
	}
	e := l.newCacheEncoder(x.tip.offset, epochs)
	x.encode(&e)
	if err := overwrite(l.store.opts.FS, l.path(indexKind, x.entries[0].offset), e.seal(indexTag)); err != nil {
		l.store.warner.warn(cacheNotSaved, err)
	}
}

// sealIndex moves a sealed and flushed segment's index to its file.
func (l *Log) sealIndex(seg *segment) {
	l.mu.Lock()
	x, epochs := *seg.index, l.epochs
	l.mu.Unlock()
	l.saveIndex(x, epochs)
	l.cacheIndex(seg, x)
}

// cacheIndex leaves a sealed segment's index to the store's cache.
func (l *Log) cacheIndex(seg *segment, x index) {
	l.store.indexes.Add(seg, x)
	l.mu.Lock()
	defer l.mu.Unlock()
	seg.index, seg.newest = nil, new(x.tip.newest)
}

// caches are a log's active index and producers, as they were at one moment.
type caches struct {
	index     index
	epochs    epochTable
	producers []byte
}

func (l *Log) captureCachesLocked() *caches {
	l.cacheLag = 0
	e := l.newCacheEncoder(l.appended.offset, l.epochs)
	l.producers.encode(&e)
	return &caches{index: *l.activeLocked().index, epochs: l.epochs, producers: e.seal(producersTag)}
}

// saveCaches writes caches whose batches are flushed. The snapshot is synced,
// because it may outlive the batches that it was derived from.
func (l *Log) saveCaches(c *caches) {
	l.saveIndex(c.index, c.epochs)
	slot := slices.Index(l.snapshots[:], slices.Min(l.snapshots[:]))
	err := overwriteAndSync(l.store.opts.FS, l.snapshotPath(slot), c.producers)
	if err == nil && l.snapshots[slot] == 0 {
		err = l.store.opts.FS.SyncDir(l.dir)
	}
	if err != nil {
		l.store.warner.warn(cacheNotSaved, err)
		return
	}
	l.snapshots[slot] = c.index.tip.offset
}

func (l *Log) snapshotPath(slot int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%d.producers", slot))
}

// loadProducers rebuilds the producers from the latest snapshot and the batches
// after it. The caller has the log to itself.
func (l *Log) loadProducers() error {
	first, end := l.segments[0].base, l.appended.offset
	loaded, from := newProducers(), int64(0)
	for slot := range l.snapshots {
		d, offset, err := l.readCache(l.snapshotPath(slot), producersTag, end, l.epochs)
		if err != nil {
			return err
		}
		l.snapshots[slot] = offset
		// An older snapshot would take retries of trimmed batches for new ones.
		if p := decodeProducers(d); d.done() && offset >= max(from, first) {
			loaded, from = p, offset
		}
	}
	now := l.store.opts.Now()
	if from < first {
		loaded.noteForgotten(now)
	}
	var replayed int64
	for from = max(from, first); from < end; {
		err := l.visit(from, end, func(b batch.Batch) bool {
			loaded.record(b, now)
			replayed += int64(len(b))
			return true
		})
		from = end
		if damage, ok := errors.AsType[*CorruptError](err); ok {
			loaded.noteForgotten(now)
			from = damage.Lost.End
		} else if err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers, l.cacheLag = loaded, max(l.cacheLag, replayed)
	return nil
}
