package storage

// A segmentView is what a reader knows of a segment. It stays true for as long
// as the reader holds Log.filesMu, whatever is appended meanwhile.
type segmentView struct {
	segment *segment
	size    int64
	end     int64 // the offset at which the segment should end
	index   index
	epochs  epochTable
	synced  position
	cursors cursors
	head    position
}

// view returns the segment that offset, which is in the log, falls in.
func (l *Log) view(offset int64) (segmentView, error) {
	l.mu.Lock()
	i := findSegment(l.segments, offset)
	seg := l.segments[i]
	v := segmentView{segment: seg, size: seg.size, end: l.endOfSegmentLocked(i), epochs: l.epochs, synced: l.synced, cursors: l.cursors, head: l.head}
	indexed := seg.index != nil
	if indexed {
		v.index = *seg.index
	}
	l.mu.Unlock()
	if !indexed {
		v.index, indexed = l.store.indexes.Get(seg)
	}
	if indexed {
		return v, nil
	}
	x, scanned, err := l.loadIndex(v)
	if err != nil {
		return segmentView{}, err
	}
	if v.index = *x; scanned > 0 {
		l.saveIndex(v.index, v.epochs, overwrite)
	}
	l.cacheIndex(seg, v.index)
	return v, nil
}

func (l *Log) endOfSegmentLocked(i int) int64 {
	if i+1 < len(l.segments) {
		return l.segments[i+1].base
	}
	return l.appended.offset
}

// gapAfter returns the first offsets that the index lacks and that end after
// offset. If there are none, the span is empty and at the segment's end.
func (v *segmentView) gapAfter(offset int64) Span {
	for _, gap := range v.index.gaps {
		if gap.End > offset {
			return gap
		}
	}
	return Span{v.index.tip.offset, v.end}
}

// window returns a range of whole batches that includes the one holding from.
// If it can, it leaves out batches before that, from below on, and past maxBytes.
func (v *segmentView) window(from, below int64, maxBytes int) (first, last indexEntry) {
	first, next := v.index.aroundOffset(from)
	if head := v.headEntry(); first.at < head.at {
		first = head
	}
	for _, cursor := range v.cursors.places {
		if first.offset < cursor.offset && cursor.offset <= from {
			first = cursor
		}
	}
	last, _ = v.index.around(func(e indexEntry) bool { return e.at-first.at > int64(maxBytes) })
	if last.at < next.at {
		last = next
	}
	if _, limit := v.index.aroundOffset(below - 1); limit.at < last.at {
		last = limit
	}
	if below <= v.synced.offset && v.synced.offset < last.offset {
		last = indexEntry{offset: v.synced.offset, at: v.synced.bytes}
	}
	return first, last
}

// cursors remembers where the latest reads ended, since that is where the next
// ones begin, and the index is too sparse to say.
type cursors struct {
	places [8]indexEntry
	next   int
}

func (c *cursors) add(place indexEntry) {
	for _, known := range c.places {
		if known == place {
			return
		}
	}
	c.places[c.next] = place
	c.next = (c.next + 1) % len(c.places)
}
