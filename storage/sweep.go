package storage

import (
	"cmp"
	"errors"

	"github.com/leatstream/leat/internal/batch"
)

// smallSegmentBytes is the most that is copied only to have one segment fewer.
const smallSegmentBytes = 16 << 20

// An extent is a sealed segment, as a pass found it.
type extent struct {
	segment *segment
	Span
	size int64
}

// extentAt returns the segment that holds an offset, or else the log's start,
// unless that is beyond the pass.
func (p *Pass) extentAt(offset int64) (e extent, found bool) {
	l := p.log
	l.mu.Lock()
	defer l.mu.Unlock()
	offset = max(offset, l.start)
	i := findSegment(l.segments, offset)
	if offset >= p.limit || i == len(l.segments)-1 {
		return extent{}, false
	}
	seg := l.segments[i]
	return extent{segment: seg, Span: Span{max(seg.base, l.head.offset), l.segments[i+1].base}, size: seg.size}, true
}

// survey reads on until it finds a segment that is worth rewriting.
func (p *Pass) survey(maxBytes int) error {
	e, found := p.extentAt(p.next)
	if !found {
		p.step = p.finish
		return nil
	}
	worthwhile := e.size < min(smallSegmentBytes, p.log.segmentBytes.Load()/2) && p.canAdd(e.size, e.End)
	if !worthwhile {
		err := p.read(e.End, maxBytes, func(b batch.Batch) bool {
			_, worthwhile = p.sift(b)
			return !worthwhile
		})
		if err != nil || !worthwhile {
			return err
		}
	}
	p.draft = &draft{log: p.log, sources: []extent{e}, index: newIndex(e.Base)}
	p.next, p.step = e.Base, p.rewrite
	return nil
}

// canAdd reports whether a draft of that size should take in the segment at offset.
func (p *Pass) canAdd(size, offset int64) bool {
	next, found := p.extentAt(offset)
	limit := p.log.segmentBytes.Load()
	return found && !p.cramped && next.Base == offset && (size < limit/2 || size+next.size <= limit)
}

// rewrite copies what stays of the draft's last source, and then adds another or
// swaps the draft in.
func (p *Pass) rewrite(maxBytes int) error {
	d := p.draft
	end := d.span().End
	if p.next < end {
		var err error
		readErr := p.read(end, maxBytes, func(b batch.Batch) bool {
			if kept, _ := p.sift(b); kept != nil {
				err = d.add(kept)
			}
			return err == nil
		})
		return cmp.Or(readErr, err)
	}
	if next, _ := p.extentAt(end); p.canAdd(d.size(), end) {
		d.sources = append(d.sources, next)
		return nil
	}
	if err := d.finish(); err != nil {
		return err
	}
	if err := p.swap(); err != nil && !errors.Is(err, errTrimmed) {
		return err
	} else if err != nil {
		p.next = d.span().Base
	}
	p.discardDraft()
	p.step = p.survey
	return nil
}

// goOnWithoutRoom gives up a draft that the disk has no room for, but not the pass:
// rewriting the other segments, one at a time, may free some.
func (p *Pass) goOnWithoutRoom(cause error) error {
	first := p.draft.sources[0]
	if p.next = first.Base; len(p.draft.sources) == 1 {
		p.next, p.skipped = first.End, cause
	}
	p.discardDraft()
	p.cramped, p.step = true, p.survey
	return p.log.Err()
}

func (p *Pass) discardDraft() {
	if p.draft != nil {
		p.draft.discard()
		p.draft = nil
	}
}
