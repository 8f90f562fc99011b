package storage

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// A Log is one partition's batches, in order of offset. It is safe for
// concurrent use.
//
// Its ends keep this order: start ≤ synced ≤ appended. Each only grows, except
// in TruncateTail and Reset. Batches cover the offsets between them without gaps, which
// is what vouches for a batch's base offset: its checksum does not.
type Log struct {
	store *Store
	id    LogID
	dir   string
	cfg   LogConfig

	segmentBytes atomic.Int64

	// writeMu admits one append or edit at a time.
	writeMu            sync.Mutex
	inheritanceUnsaved bool // whether the catalog has to be saved before the next append

	// flushMu admits one sync of the log's files at a time. Of two that overlap
	// only one might hear of a failure.
	flushMu   sync.Mutex
	named     bool                 // whether the folder's name is durable
	marked    bool                 // whether the folder has the damage mark
	snapshots [snapshotSlots]int64 // the offset of the producer snapshot in each slot

	// filesMu is held for reading to read segments, and for writing to cut or
	// repair them.
	filesMu sync.RWMutex
	edits   int // counts cuts and repairs; changes under both flushMu and filesMu

	// mu guards the rest, and is never held during I/O.
	mu sync.Mutex
	beginning
	// planned is the beginning that the catalog has, which is ahead during a trim
	// and after one that failed. It changes only with flushMu.
	planned    beginning
	appended   position
	synced     position
	recorded   int64 // the journal or the catalog knows that the log reached this offset
	replayFrom int64 // see logState
	segments   []*segment
	// dirty segments have bytes that are not flushed. Their files stay open,
	// since only an open file is sure to hear of a failed write-back.
	dirty     []*segment
	bytes     int64
	cacheLag  int64 // bytes appended since the caches were saved
	epochs    epochTable
	arrivals  arrivalTable
	producers *producers
	cursors   cursors
	flushing  bool          // a flush job is waiting or running
	room      chan struct{} // if not nil, closed when a blocked append should look again
	news      bool          // OnSync is due
	err       error
	offline   bool // unlike err, this outlasts closing
	losses    losses
	// If damage kept producers from being rebuilt in full, the batches that it lacks
	// lie from replayed up to unreplayed. Otherwise unreplayed is zero.
	replayed, unreplayed int64

	compaction compactionState // changes only under flushMu
	backlog    bool            // the last pass had no room for all the keys
}

// Offsets are a log's ends. It holds the offsets from Start up to, but not
// including, Appended. Those below Synced survive a power cut.
type Offsets struct{ Start, Appended, Synced int64 }

// A Span is the offsets from Base up to, but not including, End.
type Span struct{ Base, End int64 }

func (s Span) covers(other Span) bool { return s.Base <= other.Base && other.End <= s.End }

func newLog(s *Store, id LogID, cfg LogConfig) *Log {
	l := &Log{store: s, id: id, dir: s.logDir(id), cfg: cfg}
	l.SetSegmentBytes(cfg.SegmentBytes)
	return l
}

// SetSegmentBytes changes [LogConfig.SegmentBytes] from the next append on.
func (l *Log) SetSegmentBytes(bytes int64) { l.segmentBytes.Store(cmp.Or(bytes, DefaultSegmentBytes)) }

// Offsets returns the log's ends.
func (l *Log) Offsets() Offsets {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Offsets{Start: l.start, Appended: l.appended.offset, Synced: l.synced.offset}
}

// Bytes returns the size of the log's batches.
func (l *Log) Bytes() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes - min(l.head.bytes, l.segments[0].size)
}

// Err returns an [ErrOffline] or [ErrClosed] once the log takes no more writes.
// An offline log can still be read.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// advanceLocked notes that the log is durable up to end.
func (l *Log) advanceLocked(end position) {
	if l.err == nil && end.offset > l.synced.offset {
		l.synced = end
		l.announceLocked()
	}
}

// fail takes the log offline, and returns what Err does from now on. A sync is
// never tried again, because it would succeed without writing what was lost.
func (l *Log) fail(cause error) error {
	// The cause stays out of errors.Is: ErrDiskFull would promise a clean refusal.
	if err := fmt.Errorf("%w: %s: %v", ErrOffline, l.dir, cause); l.stop(err) {
		l.store.opts.Logger.Error("a log is offline until the next start", "error", err)
	}
	return l.Err()
}

// stop ends writing for the given reason, and reports whether it is the first.
func (l *Log) stop(reason error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return false
	}
	l.err, l.offline = reason, errors.Is(reason, ErrOffline)
	l.announceLocked()
	return true
}

func (l *Log) wentOffline() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.offline
}

// close waits for all work on the log's files, and closes them without a sync.
func (l *Log) close() {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	l.stop(ErrClosed)
	l.store.journal.barrier()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = ErrClosed
	l.forget(l.segments)
}

func (l *Log) announceLocked() {
	l.news = true
	if l.room != nil {
		close(l.room)
		l.room = nil
	}
}

// notify calls OnSync if it is due. The caller holds no lock.
func (l *Log) notify() {
	l.mu.Lock()
	due := l.news
	l.news = false
	l.mu.Unlock()
	if due && l.cfg.OnSync != nil {
		l.cfg.OnSync()
	}
}

func notify(logs []*Log) {
	for _, l := range logs {
		l.notify()
	}
}
