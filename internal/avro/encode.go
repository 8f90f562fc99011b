package avro

import twmb "github.com/twmb/avro"

// Encoder turns JSON into datums.
type Encoder struct {
	writer *Schema
	unions Unions
}

// NewEncoder returns an encoder of writer's datums.
func NewEncoder(writer *Schema, unions Unions) *Encoder { return &Encoder{writer, unions} }

// AppendDatum appends the datum for one JSON value. On an error it returns dst as it was.
func (e *Encoder) AppendDatum(dst, json []byte) ([]byte, error) {
	var value any
	if err := e.writer.library.DecodeJSON(json, &value, twmb.TaggedUnions(), twmb.RejectUnknownKeys()); err != nil {
		return dst, err
	}
	datum, err := e.writer.library.Encode(value)
	return append(dst, datum...), err
}
