package abi

import (
	"encoding/binary"
	"errors"
)

var errTrailing = errors.New("it goes on after its end")

// Output is what a transform answers with.
//
//	i32     count, and that many records
//	u8      1 if an error follows: string hint, i64 offset, u8 kind, key, value
//	i32     length of the accumulator, and its bytes (Aggregate only)
type Output struct {
	// Records are the results. Those of an ArrayMap have no deltas; all others have
	// the deltas of their source.
	Records []Record
	// Error is set if the guest stopped at a record, without looking at later ones.
	Error       *RecordError
	Accumulator []byte
}

// RecordError is the error that a module's own code returned for a record.
type RecordError struct {
	Hint       string
	Offset     int64
	Key, Value []byte
}

// Decode replaces out with the output encoded in b, reusing the memory of
// out.Records. More than maxRecords results are [ErrTooManyRecords].
func (out *Output) Decode(b []byte, kind Kind, maxRecords int) error {
	r := reader{buf: b}
	*out = Output{Records: r.records(out.Records[:0], maxRecords)}
	if !r.present() {
		return out.decodeEnd(r, kind)
	}
	// Rust guests write a hint of any size, but only the low 16 bits of its length.
	size := r.fixed(2)
	for {
		err := out.decodeError(r, size, kind)
		if size += 1 << 16; err == nil || size > int64(len(b)) {
			return err
		}
	}
}

func (out *Output) decodeError(r reader, hintBytes int64, kind Kind) error {
	hint := r.take(hintBytes)
	out.Error = &RecordError{Offset: r.fixed(8)}
	r.byte() // kind
	out.Error.Key, out.Error.Value = r.keyValue()
	if err := out.decodeEnd(r, kind); err != nil {
		return err
	}
	out.Error.Hint = string(hint[:min(len(hint), MaxStringBytes)])
	return nil
}

func (out *Output) decodeEnd(r reader, kind Kind) error {
	if kind == Aggregate {
		out.Accumulator = r.blob()
	}
	if r.pos < len(r.buf) {
		r.fail(errTrailing)
	}
	return r.err
}

// OutputWriter encodes an [Output] a result at a time, so that a transform may
// reuse the memory of each.
type OutputWriter struct {
	buf   []byte
	count int
}

// Reset starts an output, in the memory of the previous one.
func (w *OutputWriter) Reset() { w.buf, w.count = appendInt32(w.buf[:0], 0), 0 }

// Add appends a result.
func (w *OutputWriter) Add(r Record) {
	w.buf = appendRecord(w.buf, &r)
	w.count++
}

// Finish returns the encoded output and the status that goes with it.
func (w *OutputWriter) Finish(kind Kind, failure *RecordError, accumulator []byte) ([]byte, Status) {
	binary.BigEndian.PutUint32(w.buf, uint32(w.count))
	if failure == nil {
		w.buf = append(w.buf, 0)
	} else {
		w.buf = appendString(append(w.buf, 1), failure.Hint)
		w.buf = append(appendInt64(w.buf, failure.Offset), byte(kind))
		w.buf = appendKeyValue(w.buf, failure.Key, failure.Value)
	}
	if kind == Aggregate {
		w.buf = appendBlob(w.buf, accumulator)
	}
	return w.buf, Status(w.count)
}
