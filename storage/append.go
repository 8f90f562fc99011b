package storage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/batch"
)

// An append waits while its log has this much that is not synced.
const (
	maxUnsyncedBytes    = 32 << 20
	maxUnsyncedSegments = 64
)

// Append adds a producer's batch, which must be valid, to a leader's log. It
// stamps b in place, writes it, and returns without waiting for the sync. A
// duplicate is not written again, and gets the span of the original. Append
// blocks, until ctx ends, only while too much of the log is unsynced.
//
// resentAfter is zero for a first attempt, and otherwise says how long ago the
// batch was first sent.
//
// After [ErrOffline] the batch may or may not be in the log. After any other
// error this attempt has left no trace.
func (l *Log) Append(ctx context.Context, b batch.Batch, epoch int32, resentAfter time.Duration) (Span, error) {
	if err := l.lockForAppend(ctx); err != nil {
		return Span{}, err
	}
	defer l.unlockAfterWrite()
	now := l.store.opts.Now()
	l.mu.Lock()
	base, inherited := l.appended.offset, l.compaction.Reach > l.appended.offset || l.inheritanceUnsaved
	original, duplicate, err := l.producers.check(b, now, resentAfter)
	l.mu.Unlock()
	if duplicate || err != nil {
		return original, err
	}
	if inherited {
		if err := l.disinherit(); err != nil {
			return Span{}, err
		}
	}
	b.Stamp(base, epoch)
	if err := l.write(b, now); err != nil {
		return Span{}, err
	}
	return Span{Base: base, End: b.NextOffset()}, nil
}

// Original returns the span of the batch that b is a retry of, if the log remembers one.
func (l *Log) Original(b batch.Batch) (_ Span, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	original, duplicate, _ := l.producers.check(b, l.store.opts.Now(), 0) // an error says that it is none
	return original, duplicate
}

// AppendStamped is like [Log.Append] for a follower: it keeps the offsets and
// epoch that b has, and does not question its sequence. A batch that overlaps
// the log is an [ErrOutOfRange]. A gap before it is filled with an empty batch.
// Age is how long ago the leader took b, which retention counts from.
func (l *Log) AppendStamped(ctx context.Context, b batch.Batch, age time.Duration) error {
	if err := b.Verify(); err != nil {
		return err
	}
	if err := l.lockForAppend(ctx); err != nil {
		return err
	}
	defer l.unlockAfterWrite()
	now := l.store.opts.Now().Add(-age)
	end := l.Offsets().Appended
	gap := b.BaseOffset() - end
	if b.BaseOffset() < end || gap > math.MaxInt32 || b.NextOffset() <= b.BaseOffset() {
		return fmt.Errorf("%w: offsets %d to %d cannot follow the log's end, %d", ErrOutOfRange, b.BaseOffset(), b.NextOffset()-1, end)
	}
	if gap > 0 {
		if err := l.write(batch.Empty(end, int32(gap), b.LeaderEpoch()), now); err != nil {
			return err
		}
	}
	return l.write(b, now)
}

// lockForAppend takes writeMu, once the log has room for more unsynced bytes.
func (l *Log) lockForAppend(ctx context.Context) error {
	for {
		l.writeMu.Lock()
		room, err := l.awaitedRoom()
		if room == nil && err == nil {
			return nil
		}
		l.writeMu.Unlock()
		if err != nil {
			return err
		}
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaitedRoom returns nil if an append may go ahead, or else what to wait for.
func (l *Log) awaitedRoom() (<-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil || l.synced.offset == l.appended.offset {
		return nil, l.err
	}
	unsynced, bytes := l.segments[findSegment(l.segments, l.synced.segment):], -l.synced.bytes
	for _, seg := range unsynced {
		bytes += seg.size
	}
	if bytes < maxUnsyncedBytes && len(unsynced) < maxUnsyncedSegments {
		return nil, nil
	}
	if l.room == nil {
		l.room = make(chan struct{})
	}
	return l.room, nil
}

func (l *Log) unlockAfterWrite() {
	l.writeMu.Unlock()
	if l.Err() != nil {
		l.notify()
	}
}

// write adds a stamped batch at the log's end.
func (l *Log) write(b batch.Batch, now time.Time) error {
	seg, at, err := l.placeFor(b)
	if err != nil {
		return err
	}
	if err := l.writeAt(seg, b, at); err != nil {
		if errors.Is(err, ErrDiskFull) {
			l.store.warner.warn("refusing appends until the disk has room", err)
		}
		return err
	}
	wasDirty := l.written(seg, b, now)
	if wasDirty {
		l.store.files.release(&seg.file)
	}
	l.store.noteAppend(int64(len(b)), !wasDirty)
	// If checkpoints fall behind, appends free their own files. Only a few logs at
	// a time can be in a flush already, so those may keep theirs.
	if !wasDirty && l.store.files.overflowing() && l.flushMu.TryLock() {
		defer l.flushMu.Unlock()
		return l.flushLocked(anyCacheLag)
	}
	return nil
}

// written makes a batch that is in its segment part of the log. A segment that
// was not dirty before keeps the caller's hold on its file.
func (l *Log) written(seg *segment, b batch.Batch, now time.Time) (wasDirty bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wasDirty = slices.Contains(l.dirty, seg); !wasDirty {
		l.dirty = append(l.dirty, seg)
	}
	size := int64(len(b))
	seg.size += size
	l.bytes += size
	l.cacheLag += size
	seg.index.add(b)
	l.appended = position{offset: b.NextOffset(), segment: seg.base, bytes: seg.size}
	l.epochs = l.epochs.with(b.LeaderEpoch(), b.BaseOffset())
	l.arrivals = l.arrivals.with(b.NextOffset(), unixCeiling(now))
	l.producers.record(b, now)
	l.scheduleLocked()
	return wasDirty
}

// placeFor returns where b goes, which may be in a new segment.
func (l *Log) placeFor(b batch.Batch) (seg *segment, at int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if latest := max(l.epochs.latest(), 0); b.LeaderEpoch() < latest {
		return nil, 0, fmt.Errorf("%w: %d is below %d", ErrStaleEpoch, b.LeaderEpoch(), latest)
	}
	if l.appended.bytes > 0 && l.appended.bytes+int64(len(b)) > l.segmentBytes.Load() {
		l.rollLocked(l.appended.offset)
	}
	return l.activeLocked(), l.appended.bytes, nil
}

// writeAt writes all of b or nothing. If it succeeds, the file is left acquired.
func (l *Log) writeAt(seg *segment, b batch.Batch, at int64) error {
	if err := l.store.space.take(int64(len(b))); err != nil {
		return err
	}
	file, err := l.store.files.acquire(&seg.file, at == 0)
	if err != nil {
		return markDiskFull(err)
	}
	l.expectMore(file, at, at+int64(len(b)))
	if _, err = file.WriteAt(b, at); err == nil {
		return nil
	}
	defer l.store.files.release(&seg.file)
	if err := l.undoWrite(file, at); err != nil {
		return err
	}
	return markDiskFull(err)
}

// undoWrite durably cuts off whatever a failed write has left after size, or
// else takes the log offline.
func (l *Log) undoWrite(file File, size int64) error {
	if got, err := file.Size(); err == nil && got == size {
		return nil
	}
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	err := file.Truncate(size)
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		return l.fail(err)
	}
	return nil
}
