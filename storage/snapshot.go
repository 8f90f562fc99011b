package storage

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// snapshotSlots is how many producer snapshots a log keeps. The older one is
// for when the newer is torn, or the tail that it describes is cut.
const snapshotSlots = 2

func (l *Log) snapshotPath(slot int) string {
	return filepath.Join(l.dir, fmt.Sprintf("%d.producers", slot))
}

// saveSnapshot replaces the older snapshot by one of the producers at offset. It
// is synced, because it may outlive the batches that it was derived from.
func (l *Log) saveSnapshot(data []byte, offset int64) error {
	slot := slices.Index(l.snapshots[:], slices.Min(l.snapshots[:]))
	err := overwriteAndSync(l.store.opts.FS, l.snapshotPath(slot), data)
	if err == nil && l.snapshots[slot] == 0 {
		err = l.store.opts.FS.SyncDir(l.dir)
	}
	if err == nil {
		l.snapshots[slot] = offset
	}
	return err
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
	var replayed int64
	skipped, err := l.visitReadable(from, l.appended.offset, func(b batch.Batch) {
		loaded.record(b, now)
		replayed += int64(len(b))
	})
	if err != nil {
		return err
	}
	if skipped > 0 {
		loaded.noteForgotten(now)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers, l.unreplayed, l.cacheLag = loaded, skipped, max(l.cacheLag, replayed)
	return nil
}

// loadSnapshot returns the producers as they were at some offset in the log's
// segments, which is the latest that it can.
func (l *Log) loadSnapshot(now time.Time) (loaded *producers, offset int64, err error) {
	loaded, offset = newProducers(), l.segments[0].base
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
