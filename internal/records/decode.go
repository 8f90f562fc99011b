package records

import (
	"iter"
	"time"
	"unicode/utf8"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxRecords, in a request and out of its chain, keeps the reply under 4 MiB.
const maxRecords = 100_000

// The tags of ProducerRecord and ConsumerRecord, of RecordHeader, and of their lists.
const (
	tagKey       = 1<<3 | uint64(protowire.BytesType)
	tagValue     = 2<<3 | uint64(protowire.BytesType)
	tagHeader    = 3<<3 | uint64(protowire.BytesType)
	tagTime      = 4<<3 | uint64(protowire.VarintType)
	tagPartition = 5<<3 | uint64(protowire.VarintType)
	tagOffset    = 6<<3 | uint64(protowire.VarintType)

	tagRawKey = 3<<3 | uint64(protowire.BytesType)

	tagSentRecord = 2<<3 | uint64(protowire.BytesType)
	tagReadRecord = 1<<3 | uint64(protowire.BytesType)
)

var errMalformed = wire.Invalid.Errorf("the request is not valid protobuf: make it with code generated from records.proto")

// A field is one of a message's, with the one of number and bytes that its tag calls for.
type field struct {
	tag    uint64
	number uint64
	bytes  []byte
}

// cut takes the first field off a message that is not empty, and reports whether it was whole.
func (f *field) cut(message []byte) (rest []byte, ok bool) {
	tag, n := varint(message)
	if n < 0 || tag>>3 == 0 || tag>>3 > uint64(protowire.MaxValidNumber) {
		return nil, false
	}
	f.tag, message = tag, message[n:]
	switch kind := protowire.Type(tag & 7); kind {
	case protowire.BytesType:
		size, n := varint(message)
		if n < 0 || size > uint64(len(message)-n) {
			return nil, false
		}
		f.bytes = message[n : n+int(size) : n+int(size)]
		return message[n+int(size):], true
	case protowire.VarintType:
		f.number, n = varint(message)
	default:
		n = protowire.ConsumeFieldValue(protowire.Number(tag>>3), kind, message)
	}
	return message[max(n, 0):], n >= 0
}

// varint has a short cut for the one byte that most have.
func varint(b []byte) (uint64, int) {
	if len(b) > 0 && b[0] < 0x80 {
		return uint64(b[0]), 1
	}
	return protowire.ConsumeVarint(b)
}

// A sendRequest has its records still encoded.
type sendRequest struct {
	*leatv1.SendRequest // without them
	encoded             []byte
	count               int
}

func decodeSendRequest(encoded []byte) (*sendRequest, error) {
	r := &sendRequest{SendRequest: new(leatv1.SendRequest), encoded: encoded}
	var others []byte
	var f field
	for len(encoded) > 0 {
		rest, ok := f.cut(encoded)
		if !ok {
			return nil, errMalformed
		}
		if f.tag == tagSentRecord {
			r.count++
		} else {
			others = append(others, encoded[:len(encoded)-len(rest)]...)
		}
		encoded = rest
	}
	if r.count > maxRecords {
		return nil, wire.TooLarge.Errorf("the request has %d records, and the limit is %d: send fewer at a time", r.count, maxRecords)
	}
	return r, unmarshal(others, r.SendRequest)
}

// A sentRecord points into its request.
type sentRecord struct {
	client.Record
	placed bool // its Partition is the caller's choice
}

// records yields one record again and again, with its index as Offset.
func (r *sendRequest) records() iter.Seq2[*sentRecord, error] {
	return func(yield func(*sentRecord, error) bool) {
		var f field
		var record sentRecord
		for rest, index := r.encoded, int64(0); len(rest) > 0; {
			if rest, _ = f.cut(rest); f.tag == tagSentRecord { // they have been cut before
				record = sentRecord{Record: client.Record{Headers: record.Headers[:0], Offset: index}}
				if index++; !yield(&record, record.decode(f.bytes)) {
					return
				}
			}
		}
	}
}

func (r *sentRecord) decode(message []byte) error {
	var f field
	for len(message) > 0 {
		var ok bool
		if message, ok = f.cut(message); !ok {
			return errMalformed
		}
		switch f.tag {
		case tagKey:
			r.Key = f.bytes
		case tagValue:
			r.Value = f.bytes
		case tagTime:
			r.Time = time.UnixMilli(int64(f.number))
		case tagPartition:
			r.Partition, r.placed = int(int32(f.number)), true
		case tagHeader:
			if err := r.decodeHeader(f.bytes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *sentRecord) decodeHeader(message []byte) error {
	if len(r.Headers) == batch.MaxHeaders {
		return wire.TooLarge.Errorf("it has more than %d headers, which is the limit", batch.MaxHeaders)
	}
	var f field
	var key, rawKey, value []byte
	for len(message) > 0 {
		var ok bool
		if message, ok = f.cut(message); !ok || f.tag == tagKey && !utf8.Valid(f.bytes) {
			return errMalformed
		}
		switch f.tag {
		case tagKey:
			key = f.bytes
		case tagValue:
			value = f.bytes
		case tagRawKey:
			rawKey = f.bytes
		}
	}
	if len(rawKey) > 0 {
		key = rawKey
	}
	// Like the value, the key is copied into a batch before the request is freed.
	r.Headers = append(r.Headers, client.Header{Key: unsafe.String(unsafe.SliceData(key), len(key)), Value: value})
	return nil
}
