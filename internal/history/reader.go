package history

// Reader is a consumer, which must see every offset once and in order.
type Reader struct {
	partition *Partition
	next      int64
	table     table
}

// Reader adds a reader that starts at an offset.
func (p *Partition) Reader(from int64) *Reader { return &Reader{partition: p, next: from} }

// Read notes that the reader was given a record. It does not keep the value.
func (r *Reader) Read(offset int64, value []byte) {
	p := r.partition
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	if offset < r.next || offset > r.next && !p.compacted {
		p.report(ReaderJumped, "a reader was given offset %d in place of %d", offset, r.next)
	}
	r.next = offset + 1
	p.end = max(p.end, r.next)

	record := p.identify(offset, value)
	if record == nil {
		return
	}
	if record.read && record.readAt != offset {
		p.report(Duplicated, "%v was read at offsets %d and %d", record, record.readAt, offset)
	}
	p.witness(offset, record)
	r.table = r.table.with(record)
	record.read, record.readAt = true, offset
}
