package history

import (
	"bytes"
	"fmt"
	"strconv"
)

// Producer is a source of records whose order must be kept.
type Producer struct {
	partition *Partition
	id        int
	records   []*Record
	excused   int // this many of the first records may be lost, unless read
}

// Producer adds a producer to the partition.
func (p *Partition) Producer() *Producer {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	producer := &Producer{partition: p, id: len(p.history.producers)}
	p.history.producers = append(p.history.producers, producer)
	p.producers = append(p.producers, producer)
	return producer
}

// Next returns a record to send, whose value is padded to sizeBytes.
func (p *Producer) Next(sizeBytes int) *Record {
	h := p.partition.history
	h.mu.Lock()
	defer h.mu.Unlock()
	r := &Record{producer: p, sequence: len(p.records), sizeBytes: sizeBytes, afterFaults: h.calm}
	p.records = append(p.records, r)
	return r
}

type fate uint8

const (
	unknown fate = iota
	acknowledged
	refused
)

// Record is one record that a producer sent.
type Record struct {
	producer    *Producer
	sequence    int
	sizeBytes   int
	afterFaults bool
	key         string
	tombstone   bool

	fate           fate
	acknowledgedAt int64
	read           bool
	readAt         int64
}

// String is the record's name, such as p3.17 for producer 3's record 17.
func (r *Record) String() string {
	if r == nil {
		return "a value that nobody sent"
	}
	return fmt.Sprintf("p%d.%d", r.producer.id, r.sequence)
}

// Value is the record's name and a space, repeated to fill its size. No two
// records have the same.
func (r *Record) Value() []byte {
	name := append(strconv.AppendInt([]byte{'p'}, int64(r.producer.id), 10), '.')
	name = append(strconv.AppendInt(name, int64(r.sequence), 10), ' ')
	return bytes.Repeat(name, r.sizeBytes/len(name)+1)[:max(r.sizeBytes, len(name))]
}

// Acknowledged notes that the producer was told the record's offset.
func (r *Record) Acknowledged(offset int64) {
	p := r.producer.partition
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	if r.fate == acknowledged && r.acknowledgedAt != offset && !r.excused() {
		p.report(Duplicated, "%v was acknowledged at offsets %d and %d", r, r.acknowledgedAt, offset)
	}
	r.fate, r.acknowledgedAt = acknowledged, offset
	if !r.excused() {
		p.witness(offset, r)
		p.promised = max(p.promised, offset+1)
	}
}

// Refused notes that the producer was told that the record is certainly not stored.
func (r *Record) Refused() {
	h := r.producer.partition.history
	h.mu.Lock()
	defer h.mu.Unlock()
	r.fate = refused
}

func (r *Record) excused() bool { return r.sequence < r.producer.excused }

// binding reports whether a record that was seen must stay where it was seen.
func (r *Record) binding() bool { return r.read || !r.excused() }

// boundTo returns the offset at which the record is known to be stored for good.
func (r *Record) boundTo() (offset int64, known bool) {
	if r.read {
		return r.readAt, true
	}
	return r.acknowledgedAt, r.fate == acknowledged && !r.excused()
}

// identify returns the record that has this value, or reports that none has.
func (p *Partition) identify(offset int64, value []byte) *Record {
	name, _, _ := bytes.Cut(bytes.TrimPrefix(value, []byte("p")), []byte(" "))
	first, second, _ := bytes.Cut(name, []byte("."))
	// What does not parse comes out as a number whose record has another value.
	id, _ := strconv.ParseUint(string(first), 10, 31)
	sequence, _ := strconv.ParseUint(string(second), 10, 31)
	if producers := p.history.producers; int(id) < len(producers) {
		producer := producers[id]
		if producer.partition == p && int(sequence) < len(producer.records) && bytes.Equal(producer.records[sequence].Value(), value) {
			return producer.records[sequence]
		}
	}
	p.report(Invented, "offset %d holds %.40q, which was not sent to this partition", offset, value)
	return nil
}
