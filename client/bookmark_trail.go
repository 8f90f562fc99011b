package client

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// A trail follows the loop of a consumer with bookmarks, to which it belongs.
type trail struct {
	*Consumer
	topicID uint64
	marks   []mark // by partition, as of the deliveries that are used up

	pace
	before pace // the latest record

	current int    // the partition of the latest delivery
	others  []byte // the text up to the dot; empty if it is out of date
	details []byte
	scratch []byte
}

// A pace is a place within the cursor's delivery.
type pace struct {
	at      point
	outputs uint64 // of the record at that point
	moved   bool   // past the partition's mark
}

func newTrail(c *Consumer, topicID uint64, marks map[int]mark) *trail {
	t := &trail{Consumer: c, topicID: topicID}
	for partition, m := range marks {
		*t.mark(partition) = m
	}
	return t
}

func (t *trail) mark(partition int) *mark {
	for len(t.marks) <= partition {
		t.marks = append(t.marks, mark{})
	}
	return &t.marks[partition]
}

// note reports false of an output that was yielded before the consumer's first bookmark.
func (t *trail) note(record *Record) (fresh bool) {
	t.turnTo(record.Partition)
	t.before = t.pace
	if record.Offset != t.at.offset {
		t.at.offset, t.outputs = record.Offset, 0
	}
	t.outputs++
	m := t.mark(record.Partition)
	fresh = record.Offset != m.position.GetOffset() || t.outputs > m.outputs
	t.moved = t.moved || fresh

	if !t.modules.fanOut() || !t.cursor.continues(record.Offset) {
		t.at.offset, t.outputs = record.Offset+1, 0
		if record.Value != nil && t.modules.showTotal() {
			t.at.total = slices.Clone(record.Value) // the application may change its own
		}
	}
	return fresh
}

// finishDelivery passes the rest of the cursor's delivery, if there is one.
func (t *trail) finishDelivery() {
	end := t.cursor.end
	if end == nil {
		return
	}
	t.turnTo(t.cursor.partition)
	m := t.mark(t.current)
	if end.GetOffset() > m.position.GetOffset() {
		m.outputs = 0
	}
	m.position, m.details = end, nil
	t.pace, t.before = pace{}, pace{}
}

func (t *trail) turnTo(partition int) {
	if partition != t.current {
		t.current, t.others = partition, t.others[:0]
	}
}

func (t *trail) appendBookmark(out []byte, p pace) []byte {
	if len(t.others) == 0 {
		t.encodeOthers()
	}
	start := len(out)
	out = append(out, t.others...)
	m := *t.mark(t.current)
	if p.moved {
		m = mark{position: t.modules.within(&t.cursor.delivery, p.at.offset, p.at.total), outputs: p.outputs}
	}
	if m.position != nil {
		t.details = m.appendDetails(t.details[:0])
		t.scratch = new(markList).append(t.scratch[:0], t.current, m.position.GetOffset(), t.details)
		out = base64.RawURLEncoding.AppendEncode(out, t.scratch)
	}
	return appendSum(out, out[start:])
}

func (t *trail) encodeOthers() {
	t.scratch = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(t.scratch[:0], t.topicID), t.digest)
	var list markList
	for partition := range t.marks {
		if m := &t.marks[partition]; m.position != nil && partition != t.current {
			if m.details == nil {
				m.details = m.appendDetails(nil)
			}
			t.scratch = list.append(t.scratch, partition, m.position.GetOffset(), m.details)
		}
	}
	t.others = append(base64.RawURLEncoding.AppendEncode(t.others, t.scratch), '.')
}
