package wire

import (
	"bytes"
	"fmt"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// batchesField is the number of the field that holds a message's batches.
const batchesField = 15

// Outgoing is a message whose batches are sent from where they lie. On the wire
// it is plain protobuf, as if Batches were the message's field of that name.
//
// SendMsg takes over one reference to each buffer, and may still be reading it
// after it has returned.
type Outgoing struct {
	Message proto.Message
	Batches mem.BufferSlice
}

// Incoming receives a message, with its batches copied once instead of twice.
type Incoming struct {
	Message proto.Message
	Batches []byte
	// Pool, if set, lends the memory behind Batches until Release is called.
	Pool mem.BufferPool
	// Wanted, if set, may be asked about large batches, with Message decoded. If it says
	// no, they are not copied.
	Wanted func(bytes int) bool

	lent mem.Buffer
}

// Release ends the life of Batches.
func (in *Incoming) Release() {
	if in.lent != nil {
		in.lent.Free()
	}
	in.lent, in.Batches = nil, nil
}

// Share returns a reference to a part of Batches, which outlives Release. It needs a Pool.
func (in *Incoming) Share(part []byte) mem.Buffer {
	start := cap(in.lent.ReadOnlyData()) - cap(part)
	return in.lent.Slice(start, start+len(part))
}

// Encode returns what a message is on the wire, which can be sent in its place.
func Encode(message any) (mem.BufferSlice, error) { return codec{}.Marshal(message) }

// Decode is for a message that has been read into one buffer. A Raw, or an Incoming with
// a Pool, keeps a reference to that, instead of a copy.
func Decode(data mem.Buffer, message any) error {
	if plain, ok := message.(proto.Message); ok {
		return proto.Unmarshal(data.ReadOnlyData(), plain)
	}
	if raw, ok := message.(*Raw); ok {
		data.Ref()
		raw.lent = data
		return nil
	}
	if in := sharing(message); in != nil {
		data.Ref()
		in.lent = data
		return in.split(data.ReadOnlyData())
	}
	return codec{}.Unmarshal(mem.BufferSlice{data}, message)
}

// CopiesToDecode is how many times a message's bytes are in memory during Decode.
func CopiesToDecode(message any) int {
	if _, raw := message.(*Raw); raw || sharing(message) != nil {
		return 1
	}
	return 2
}

func sharing(message any) *Incoming {
	if in, ok := message.(*Incoming); ok && in.Pool != nil {
		return in
	}
	return nil
}

// codec is protobuf, with a short cut for Outgoing and Incoming.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	switch v := v.(type) {
	case mem.BufferSlice:
		return v, nil
	case *Outgoing:
		head, err := proto.Marshal(v.Message)
		head = protowire.AppendTag(head, batchesField, protowire.BytesType)
		head = protowire.AppendVarint(head, uint64(v.Batches.Len()))
		return append(mem.BufferSlice{mem.SliceBuffer(head)}, v.Batches...), err
	case proto.Message:
		data, err := proto.Marshal(v)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	default:
		return nil, fmt.Errorf("cannot encode a %T", v)
	}
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	switch v := v.(type) {
	case *Raw:
		v.lent = data.MaterializeToBuffer(v.Pool)
		return nil
	case *Incoming:
		if v.declines(data) {
			return nil
		}
		if v.Pool == nil {
			return v.split(join(data))
		}
		memory := v.Pool.Get(data.Len())
		data.CopyTo(*memory)
		v.lent = mem.NewBuffer(memory, v.Pool)
		return v.split(*memory)
	case proto.Message:
		return proto.Unmarshal(join(data), v)
	default:
		return fmt.Errorf("cannot decode into a %T", v)
	}
}

// join is BufferSlice.Materialize without the cost of zeroing the new memory.
func join(data mem.BufferSlice) []byte {
	pieces := make([][]byte, len(data))
	for i, buffer := range data {
		pieces[i] = buffer.ReadOnlyData()
	}
	return bytes.Join(pieces, nil)
}

// declines asks Wanted about a large message whose other fields all come in its first piece.
func (in *Incoming) declines(data mem.BufferSlice) bool {
	const large = 64 << 10
	if in.Wanted == nil || data.Len() < large {
		return false
	}
	first := data[0].ReadOnlyData()
	for at := 0; at < len(first); {
		number, kind, tagSize := protowire.ConsumeTag(first[at:])
		if number == batchesField && kind == protowire.BytesType {
			size, sizeSize := protowire.ConsumeVarint(first[at+tagSize:])
			last := sizeSize > 0 && size == uint64(data.Len()-at-tagSize-sizeSize)
			return last && proto.Unmarshal(first[:at], in.Message) == nil && !in.Wanted(int(size))
		}
		_, _, fieldSize := protowire.ConsumeField(first[at:])
		if fieldSize < 0 {
			break
		}
		at += fieldSize
	}
	return false
}

// split points Batches at its field within data, and decodes the other fields.
func (in *Incoming) split(data []byte) error {
	var others []byte
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if number == batchesField && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			in.Batches, _ = protowire.ConsumeBytes(data[tagSize:])
		} else {
			others = append(others, data[:size]...)
		}
		data = data[size:]
	}
	return proto.Unmarshal(others, in.Message)
}
