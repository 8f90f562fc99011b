package records

import (
	"unicode/utf8"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// grpcLimit is the largest message that a gRPC client takes by default.
	grpcLimit    = 4 << 20
	defaultBytes = 1 << 20
	// cursorRoom is left free by a source's many outputs.
	cursorRoom = 256 << 10
)

// A page is the records of the next ReadResponse, encoded.
type page struct {
	pool       mem.BufferPool
	maxRecords int
	// A page takes no further source past target bytes, and no reply has more than limit.
	target, limit int

	encoded []byte
	count   int
	skipped int64
	// Where the latest source is stored, and where its outputs begin in encoded.
	partition int
	offset    int64
	sourceAt  int
}

// sameSource reports whether a record is a further output of the page's last source.
func (p *page) sameSource(r *client.Record) bool {
	return p.count > 0 && r.Offset == p.offset && r.Partition == p.partition
}

// takes reports whether a record of this size belongs on the page. An empty one takes any.
func (p *page) takes(r *client.Record, size int) bool {
	if p.sameSource(r) {
		return len(p.encoded)+size <= p.limit-cursorRoom
	}
	return p.count == 0 || p.count < p.maxRecords && len(p.encoded)+size <= p.target
}

// recordSize is the size of a ConsumerRecord.
func recordSize(r *client.Record) int {
	size := optionalSize(r.Key) + optionalSize(r.Value) + 3 +
		protowire.SizeVarint(uint64(r.Time.UnixMilli())) + protowire.SizeVarint(uint64(r.Partition)) + protowire.SizeVarint(uint64(r.Offset))
	for _, h := range r.Headers {
		size += 1 + protowire.SizeBytes(headerSize(h))
	}
	return size
}

func headerSize(h client.Header) int {
	return 1 + protowire.SizeBytes(len(h.Key)) + optionalSize(h.Value)
}

func optionalSize(b []byte) int {
	if b == nil {
		return 0
	}
	return 1 + protowire.SizeBytes(len(b))
}

func (p *page) add(r *client.Record, size int) {
	if !p.sameSource(r) {
		p.partition, p.offset, p.sourceAt = r.Partition, r.Offset, len(p.encoded)
	}
	p.count++
	const framing = 1 + 5
	if need := len(p.encoded) + framing + size; need > cap(p.encoded) {
		p.grow(need)
	}
	b := protowire.AppendVarint(append(p.encoded, byte(tagReadRecord)), uint64(size))
	b = appendOptional(b, tagKey, r.Key)
	b = appendOptional(b, tagValue, r.Value)
	for _, h := range r.Headers {
		keyTag := tagKey
		if !utf8.ValidString(h.Key) { // the caller could not decode the reply
			keyTag = tagRawKey
		}
		b = protowire.AppendVarint(append(b, byte(tagHeader)), uint64(headerSize(h)))
		b = protowire.AppendString(append(b, byte(keyTag)), h.Key)
		b = appendOptional(b, tagValue, h.Value)
	}
	b = protowire.AppendVarint(append(b, byte(tagTime)), uint64(r.Time.UnixMilli()))
	b = protowire.AppendVarint(append(b, byte(tagPartition)), uint64(r.Partition))
	p.encoded = protowire.AppendVarint(append(b, byte(tagOffset)), uint64(r.Offset))
}

func appendOptional(b []byte, tag uint64, field []byte) []byte {
	if field == nil {
		return b
	}
	return protowire.AppendBytes(append(b, byte(tag)), field)
}

// grow goes from a small page straight to a full one.
func (p *page) grow(need int) {
	const small = 16 << 10
	old, size := p.encoded, max(need, small)
	if len(old) > 0 {
		size = max(need, min(p.target, defaultBytes), 2*len(old))
	}
	p.encoded = (*p.pool.Get(size))[:len(old)]
	copy(p.encoded, old)
	p.pool.Put(&old)
}

// dropSource takes the last source's outputs off the page, which is then to be turned.
func (p *page) dropSource() { p.encoded = p.encoded[:p.sourceAt] }

// turn returns the reply, and leaves the page empty.
func (p *page) turn(cursor []byte, atEnd bool) (mem.BufferSlice, error) {
	rest, err := proto.Marshal(&leatv1.ReadResponse{Cursor: cursor, Skipped: p.skipped, AtEnd: atEnd})
	if err != nil {
		return nil, err
	}
	encoded := p.encoded
	p.encoded, p.count, p.skipped = nil, 0, 0
	if size := len(encoded) + len(rest); size > p.limit {
		return nil, p.tooLarge(size)
	}
	return mem.BufferSlice{mem.NewBuffer(&encoded, p.pool), mem.SliceBuffer(rest)}, nil
}

func (p *page) tooLarge(size int) error {
	return wire.TooLarge.Errorf("the record at offset %d of partition %d needs a reply of %d bytes or more, and the limit is %d: "+
		"raise max_bytes, and your gRPC client's limit on the messages that it receives", p.offset, p.partition, size, p.limit)
}
