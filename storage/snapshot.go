package storage

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// A log keeps two pairs of producer snapshots. The older of each is for when the
// newer is torn.
const (
	tailSlots     = 0 // spare a start from reading the whole log, unless their tail is cut
	headSlots     = 2 // stand in for the batches that are trimmed
	snapshotSlots = 4
)

func (l *Log) snapshotPath(slot int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%d.producers", slot))
}

// saveSnapshot replaces the older of a pair by one of the producers at offset. It
// is synced, because it may outlive the batches that it was derived from.
func (l *Log) saveSnapshot(pair int, data []byte, offset int64) error {
	slot := pair
	if l.snapshots[pair+1] < l.snapshots[pair] {
		slot++
	}
	err := overwriteAndSync(l.store.opts.FS, l.snapshotPath(slot), data)
	if err == nil && l.snapshots[slot] == 0 {
		err = l.store.opts.FS.SyncDir(l.dir)
	}
	if err == nil {
		l.snapshots[slot] = offset
	}
	return err
}

// keepProducersBefore sees to it that a snapshot stands in for the batches below
// head. Without one, a start takes their producers for forgotten.
func (l *Log) keepProducersBefore(head int64) {
	if head == 0 || slices.Contains(l.snapshots[headSlots:], head) {
		return
	}
	l.mu.Lock()
	data := l.snapshotBeforeLocked(head)
	l.mu.Unlock()
	if err := l.saveSnapshot(headSlots, data, head); err != nil {
		l.store.warner.warn(cacheNotSaved, err)
	}
}

// snapshotBeforeLocked returns a snapshot of the producers as they were at offset.
func (l *Log) snapshotBeforeLocked(offset int64) []byte {
	past := l.producers.before(offset)
	if l.unreplayed > 0 && l.replayed < offset {
		past.forgetBefore(l.unreplayed)
	}
	e := l.newCacheEncoder(offset, l.epochs)
	past.encode(&e)
	return e.seal(producersTag)
}

// giveUpUnreplayedLocked forgets the producers whose latest batches may be both
// lost and trimmed, so that a retry of one is not taken for their next.
func (l *Log) giveUpUnreplayedLocked() {
	if 0 < l.unreplayed && l.unreplayed <= l.start {
		l.producers.forgetBefore(l.unreplayed)
		l.unreplayed = 0
	}
}

// KnowsProducers reports whether the log can tell a retry from a new batch. It
// cannot if it was opened without some of its latest batches, until they are repaired.
func (l *Log) KnowsProducers() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unreplayed <= l.start
}

// loadProducers rebuilds the producers from the latest snapshot and the batches
// after it. The caller has the log to itself.
func (l *Log) loadProducers() error {
	now := l.store.opts.Now()
	loaded, from, err := l.loadSnapshot(now)
	if err != nil {
		return err
	}
	replayed, bytes := from, int64(0)
	skipped, err := l.visitReadable(from, l.appended.offset, func(b batch.Batch) {
		loaded.record(b, l.ArrivedAt(b.BaseOffset()))
		bytes += int64(len(b))
		if b.BaseOffset() <= replayed {
			replayed = b.NextOffset()
		}
	})
	if err != nil {
		return err
	}
	if skipped > 0 {
		loaded.noteForgotten(now)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers, l.replayed, l.unreplayed, l.cacheLag = loaded, replayed, skipped, max(l.cacheLag, bytes)
	l.giveUpUnreplayedLocked()
	return nil
}

// loadSnapshot returns the producers as they were at some offset in the log's
// segments, which is the latest that it can.
func (l *Log) loadSnapshot(now time.Time) (loaded *producers, offset int64, err error) {
	loaded, offset = newProducers(), l.head.offset
	if offset > 0 {
		loaded.noteForgotten(now)
	}
	for slot := range l.snapshots {
		d, end, err := l.readCache(l.snapshotPath(slot), producersTag, l.appended.offset, l.epochs)
		if err != nil {
			return nil, 0, err
		}
		l.snapshots[slot] = end
		// One from before the segments would take retries of trimmed batches for new ones.
		if p := decodeProducers(d); d.done() && end >= offset {
			loaded, offset = p, end
		}
	}
	return loaded, offset, nil
}
