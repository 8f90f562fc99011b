package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// errTrimmed means that a draft's sources are no longer all in the log.
var errTrimmed = errors.New("the segment has been trimmed")

// swapFormat names a finished draft by its offsets. Once that name is durable the
// draft has replaced the segments there, and the rest can be done again at any start.
const swapFormat = "%020d-%020d.swap"

func swapName(s Span) string { return fmt.Sprintf(swapFormat, s.Base, s.End) }

func parseSwapName(name string) (s Span, ok bool) {
	_, err := fmt.Sscanf(name, swapFormat, &s.Base, &s.End)
	return s, err == nil && swapName(s) == name
}

// sealBelow sees to it that appends, commits and, once the catalog is saved, replays
// of the journal leave alone the segments with offsets below end. The caller holds
// writeMu and flushMu, and has flushed the log.
func (l *Log) sealBelow(end int64) {
	l.mu.Lock()
	if l.appended.segment < end && l.appended.bytes > 0 {
		l.rollLocked(l.appended.offset)
	}
	l.synced = l.appended
	l.store.catalog.set(l.id, l.stateLocked(l.appended))
	indexed := slices.DeleteFunc(slices.Clone(l.segments[:len(l.segments)-1]), func(seg *segment) bool { return seg.index == nil })
	l.mu.Unlock()
	for _, seg := range indexed {
		l.sealIndex(seg)
	}
	l.store.journal.barrier()
}

// swap puts the finished draft in the place of its sources.
func (p *Pass) swap() error {
	l, d, fsys := p.log, p.draft, p.log.store.opts.FS
	// Freeing a large file is slow, so that waits until the locks are let go.
	for _, source := range d.sources {
		if source.size < smallSegmentBytes {
			continue
		}
		if file, err := fsys.Open(source.segment.file.path); err == nil {
			defer file.Close()
		}
	}
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	if l.edits != p.edits {
		return errOutdated
	}
	if first, _ := p.extentAt(d.span().Base); first.segment != d.sources[0].segment || l.headLiesInside(d.span().Base) {
		return errTrimmed
	}
	state := l.compactionState()
	state.Dropped, state.Reach = max(state.Dropped, p.dropped), max(state.Reach, p.limit)
	if err := l.recordCompaction(state); err != nil {
		return err
	}
	seg := l.newSegment(d.span().Base)
	seg.size, seg.named = d.size(), true
	finalPath, swapPath := seg.file.path, filepath.Join(l.dir, swapName(d.span()))
	if err := fsys.Rename(d.path(), swapPath); err != nil {
		return markDiskFull(err)
	}

	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	old := l.replaceSegments(Span{d.sources[0].segment.base, d.span().End}, seg)
	l.cacheIndex(seg, *d.index)
	renamed, err := l.completeSwap(d.span(), old)
	if err != nil {
		if !renamed {
			seg.file.path = swapPath // An offline log is still read.
		}
		return l.fail(fmt.Errorf("replace %s: %w", finalPath, err))
	}
	l.saveIndex(*d.index, l.epochTable(), overwrite)
	return nil
}

// completeSwap makes a swap file the segment for its offsets, in place of old ones.
// Each step is durable before the next, or an old index could outlive its segment.
func (l *Log) completeSwap(s Span, old []*segment) (renamed bool, err error) {
	fsys := l.store.opts.FS
	if err = fsys.SyncDir(l.dir); err != nil {
		l.forget(old)
		return false, err
	}
	if err = l.removeSegments(old); err == nil {
		err = fsys.SyncDir(l.dir)
	}
	if err == nil {
		err = fsys.Rename(filepath.Join(l.dir, swapName(s)), l.path(segmentKind, s.Base))
	}
	if err != nil {
		return false, err
	}
	return true, fsys.SyncDir(l.dir)
}

// recoverSwap finishes a swap that was interrupted, and removes an unfinished draft.
func (l *Log) recoverSwap() error {
	files, err := l.store.opts.FS.List(l.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if s, ok := parseSwapName(file.Name); ok && err == nil {
			_, err = l.completeSwap(s, l.segmentsAmong(files, s))
		} else if file.Name == draftName && err == nil {
			err = l.store.opts.FS.RemoveAll(filepath.Join(l.dir, draftName))
		}
	}
	return err
}

// segmentsAmong returns a segment for each of the files that belongs to one in a span.
func (l *Log) segmentsAmong(files []DirEntry, s Span) (segments []*segment) {
	for _, file := range files {
		for _, kind := range [...]fileKind{segmentKind, indexKind} {
			if base, ok := kind.parse(file.Name); ok && s.Base <= base && base < s.End {
				segments = append(segments, l.newSegment(base))
			}
		}
	}
	return segments
}
