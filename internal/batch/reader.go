package batch

import "encoding/binary"

// A Reader decodes a batch's records one at a time:
//
//	reader := b.Reader()
//	for record := (Record{}); reader.Next(&record); { … }
//	err := reader.Err()
//
// Keys and values point into the batch or, if it is compressed, into memory
// that is never reused.
type Reader struct {
	data      []byte
	at        int
	remaining int // records
	err       error

	baseOffset, baseTimestamp int64
}

// Reader expands the batch if need be, and returns a reader of its records.
func (b Batch) Reader() Reader { return b.reader(MaxSize) }

func (b Batch) reader(maxExpanded int) Reader {
	data, err := b.Compression().expand(b[HeaderSize:], maxExpanded)
	if err != nil {
		return Reader{err: err}
	}
	return Reader{data: data, remaining: b.Count(), baseOffset: b.BaseOffset(), baseTimestamp: b.int64(atBaseTimestamp)}
}

// Err says why Next returned false, and is nil after the last record.
func (r *Reader) Err() error { return r.err }

// Next decodes the next record, and reports whether there was one.
func (r *Reader) Next(record *Record) bool {
	if r.err != nil {
		return false
	}
	if r.remaining == 0 {
		if r.at != len(r.data) {
			r.fail("bytes are left after the last record")
		}
		return false
	}
	r.remaining--

	size := r.varint()
	start := r.at
	r.at++ // attributes, unused
	record.Timestamp = r.baseTimestamp + r.varint()
	record.Offset = r.baseOffset + r.varint()
	record.Key = r.field()
	record.Value = r.field()
	record.Headers = nil
	if count := r.varint(); count != 0 {
		record.Headers = r.headers(count)
	}
	if int64(r.at-start) != size {
		r.fail("a record misstates its length")
	}
	return r.err == nil
}

func (r *Reader) headers(count int64) []Header {
	if count < 0 || count > int64(len(r.data)-r.at) {
		r.fail("a record misstates its number of headers")
	}
	if r.err == nil {
		r.err = checkHeaderCount(count)
	}
	if r.err != nil {
		return nil
	}
	headers := make([]Header, count)
	for i := range headers {
		key := r.field()
		if key == nil {
			r.fail("a header has no key")
			return nil
		}
		headers[i] = Header{Key: string(key), Value: r.field()}
	}
	return headers
}

// field reads a length and that many bytes. Its capacity is clipped so that
// appending to it cannot overwrite the next record.
func (r *Reader) field() []byte {
	size := r.varint()
	if size == -1 {
		return nil
	}
	if size < 0 || size > int64(len(r.data)-r.at) {
		r.fail("a key or value runs past the end")
		return nil
	}
	start := r.at
	r.at += int(size)
	return r.data[start:r.at:r.at]
}

// varint takes a short cut for the one- and two-byte numbers that most are.
func (r *Reader) varint() int64 {
	if r.at+1 < len(r.data) {
		low, high := int64(r.data[r.at]), int64(r.data[r.at+1])
		switch {
		case low < 0x80:
			r.at++
			return unzigzag(low)
		case high < 0x80:
			r.at += 2
			return unzigzag(low&0x7f | high<<7)
		}
	}
	v, n := binary.Varint(r.data[min(r.at, len(r.data)):])
	if n <= 0 {
		r.fail("the records end too soon")
		r.at = len(r.data)
		return 0
	}
	r.at += n
	return v
}

func unzigzag(v int64) int64 { return v>>1 ^ -(v & 1) }

// fail keeps the first fault, since later ones follow from it.
func (r *Reader) fail(why string) {
	if r.err == nil {
		r.err = malformed("%s", why)
	}
}
