package storage

import (
	"errors"
	"path/filepath"
	"slices"
	"sort"
)

// A segment is one file of a log's batches. The last is the active one, which
// takes appends and has no file until the first; the others are sealed.
type segment struct {
	base  int64
	file  cachedFile
	named bool // whether the file's name is durable; guarded by Log.flushMu

	// Guarded by Log.mu.
	size  int64
	index *index // nil once the segment is sealed and flushed
	// newest is the latest timestamp in a sealed segment, once its index has
	// been seen. It saves a search by time from loading that index again.
	newest *int64
}

func (l *Log) newSegment(base int64) *segment {
	return &segment{base: base, file: cachedFile{path: l.path(segmentKind, base)}}
}

func (l *Log) path(kind fileKind, number int64) string {
	return filepath.Join(l.dir, kind.name(number))
}

func (l *Log) activeLocked() *segment { return l.segments[len(l.segments)-1] }

// rollLocked starts a new active segment at offset.
func (l *Log) rollLocked(offset int64) {
	seg := l.newSegment(offset)
	seg.index = newIndex(offset)
	l.segments = append(l.segments, seg)
	l.appended = startOfSegment(offset)
}

// findSegment returns the place of the segment that offset falls in, or -1.
func findSegment(segments []*segment, offset int64) int {
	return sort.Search(len(segments), func(i int) bool { return segments[i].base > offset }) - 1
}

func (l *Log) withFile(seg *segment, use func(File) error) error {
	file, err := l.store.files.acquire(&seg.file, false)
	if err != nil {
		return err
	}
	defer l.store.files.release(&seg.file)
	return use(file)
}

// readSegment fills buf, or as much of it as the segment's file has.
func (l *Log) readSegment(seg *segment, buf []byte, at int64) (data []byte, err error) {
	err = l.withFile(seg, func(file File) error {
		data, err = readUpTo(file, buf, at)
		return err
	})
	return data, err
}

// forget frees the descriptors and memory that the store holds for segments.
func (l *Log) forget(segments []*segment) {
	for _, seg := range segments {
		l.store.files.close(&seg.file)
		l.store.indexes.Remove(seg)
	}
}

// removeSegments deletes the files of segments that are no longer in the log.
func (l *Log) removeSegments(segments []*segment) error {
	l.forget(segments)
	var err error
	for _, seg := range segments {
		err = errors.Join(err, l.store.opts.FS.RemoveAll(l.path(indexKind, seg.base)), l.store.opts.FS.RemoveAll(seg.file.path))
	}
	return err
}

// replaceSegments puts a segment in the place of those that begin in a span, and
// returns these. The caller holds filesMu.
func (l *Log) replaceSegments(s Span, by *segment) (old []*segment) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from, to := findSegment(l.segments, s.Base-1)+1, findSegment(l.segments, s.End-1)+1
	old = l.segments[from:to]
	l.segments, l.cursors = slices.Concat(l.segments[:from], []*segment{by}, l.segments[to:]), cursors{}
	l.checkHeadLocked()
	l.countBytesLocked()
	return old
}

func (l *Log) countBytesLocked() {
	l.bytes = 0
	for _, seg := range l.segments {
		l.bytes += seg.size
	}
}
