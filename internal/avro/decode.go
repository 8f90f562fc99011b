package avro

import (
	"fmt"

	twmb "github.com/twmb/avro"
)

// Decoder turns datums into JSON.
type Decoder struct {
	writer, reader *twmb.Schema
	unions         Unions
}

// NewDecoder returns a decoder of what writer wrote. The JSON has reader's shape, or writer's if reader is nil.
func NewDecoder(writer, reader *Schema, unions Unions) (*Decoder, error) {
	if reader == nil {
		return &Decoder{writer.library, writer.library, unions}, nil
	}
	resolved, err := twmb.Resolve(writer.library, reader.library)
	return &Decoder{resolved, reader.library, unions}, err
}

// Size estimates the bytes of memory that the decoder holds, besides its schemas.
func (d *Decoder) Size() int { return 16 * len(d.reader.String()) }

// AppendJSON appends datum as compact JSON. On an error it returns dst as it was.
func (d *Decoder) AppendJSON(dst, datum []byte) ([]byte, error) {
	var value any
	rest, err := d.writer.Decode(datum, &value, twmb.TaggedUnions())
	if err != nil {
		return dst, err
	}
	if len(rest) > 0 {
		return dst, fmt.Errorf("%d bytes are left over", len(rest))
	}
	var options []twmb.Opt
	if d.unions == Tagged {
		options = append(options, twmb.TaggedUnions())
	}
	text, err := d.reader.EncodeJSON(value, options...)
	return append(dst, text...), err
}
