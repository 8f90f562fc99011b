package storage

import (
	"math"
	"slices"
)

// A flush also saves the log's index and producers if they lag by this many
// bytes. The next start has to scan what they lag by.
const (
	anyCacheLag          = math.MaxInt64
	cacheLagAtCheckpoint = 1 << 20
	cacheLagAtClose      = 64 << 10
	noCacheLag           = 1
)

// needsFlushLocked reports whether what is unsynced is too much for the journal.
func (l *Log) needsFlushLocked() bool {
	return l.appended.offset > l.synced.offset &&
		(l.appended.segment != l.synced.segment || l.appended.bytes-l.synced.bytes > maxJournalledBytes)
}

// scheduleLocked sees to it that all that is appended gets synced and recorded.
func (l *Log) scheduleLocked() {
	if l.err != nil {
		return
	}
	large := l.needsFlushLocked()
	if large {
		l.requestFlushLocked()
	}
	if l.recorded < l.synced.offset || !large && l.recorded < l.appended.offset {
		l.store.commits.add(l)
	}
}

func (l *Log) requestFlush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requestFlushLocked()
}

func (l *Log) requestFlushLocked() {
	if !l.flushing && l.appended.offset > l.synced.offset {
		l.flushing = true
		l.store.flushes.add(l)
	}
}

func (l *Log) flushJob() {
	_ = l.flush(anyCacheLag) // Its waiters hear of a failure from Err.
	l.mu.Lock()
	l.flushing = false
	l.scheduleLocked()
	l.mu.Unlock()
	l.notify()
}

// flush syncs the log's segments while appends go on. A failure takes the log
// offline.
func (l *Log) flush(maxCacheLag int64) error {
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	return l.flushLocked(maxCacheLag)
}

func (l *Log) flushLocked(maxCacheLag int64) error {
	l.mu.Lock()
	err, end, dirty := l.err, l.appended, slices.Clone(l.dirty)
	var caches *caches
	if err == nil && l.cacheLag >= maxCacheLag {
		caches = l.captureCachesLocked()
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	if len(dirty) > 0 {
		if err := l.syncSegments(dirty); err != nil {
			return l.fail(err)
		}
		for _, seg := range l.flushed(end) {
			l.sealIndex(seg)
		}
	}
	if caches != nil {
		l.saveCaches(caches)
	}
	return nil
}

// syncSegments makes segments durable, with their names and their folder's.
func (l *Log) syncSegments(segments []*segment) error {
	named := true
	for _, seg := range segments {
		if err := l.withFile(seg, File.Sync); err != nil {
			return err
		}
		named, seg.named = named && seg.named, true
	}
	if named {
		return nil
	}
	err := l.store.opts.FS.SyncDir(l.dir)
	if err == nil && !l.named {
		l.named, err = true, l.store.opts.FS.SyncDir(l.store.dir)
	}
	return err
}

// flushed notes that the segments are durable up to end. It returns those that
// are now both sealed and durable.
func (l *Log) flushed(end position) (sealed []*segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dirty = slices.DeleteFunc(l.dirty, func(seg *segment) bool {
		clean := seg.base < end.segment || seg.base == end.segment && seg.size == end.bytes
		if clean {
			l.store.files.release(&seg.file)
		}
		return clean
	})
	for i := len(l.segments) - 2; i >= 0 && l.segments[i].index != nil; i-- {
		if seg := l.segments[i]; seg.index.tip.offset <= end.offset {
			sealed = append(sealed, seg)
		}
	}
	l.store.catalog.set(l.id, l.stateLocked(end))
	l.advanceLocked(end)
	return sealed
}

// stateLocked describes the log, up to end, for the catalog.
func (l *Log) stateLocked(end position) logState {
	epochs := l.epochs.below(end.offset).from(l.segments[0].base - 1)
	arrivals := l.arrivals.within(l.planned.start, end.offset)
	return logState{beginning: l.planned, end: end, epochs: epochs, arrivals: arrivals, replayFrom: l.replayFrom, compaction: l.compaction}
}

// flushAndClose reports only a new failure: an earlier one has had its say.
func (l *Log) flushAndClose() error {
	defer l.close()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	if l.Err() != nil {
		return nil
	}
	err := l.flush(cacheLagAtClose)
	l.stop(ErrClosed)
	return err
}
