package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
)

// Unions is how JSON shows the value of a union.
type Unions string

// The two forms. Null is null in both.
const (
	Plain  Unions = "plain"  // "Green"
	Tagged Unions = "tagged" // {"string":"Green"}
)

// ParseUnions returns the form of that name.
func ParseUnions(name string) (Unions, error) {
	if unions := Unions(name); unions == Plain || unions == Tagged {
		return unions, nil
	}
	return "", fmt.Errorf("it must be plain or tagged, not %.64q", name)
}

// Framing is what surrounds a datum and names its schema. Bytes do not reveal it, so it is always stated.
type Framing string

// The framings.
const (
	Confluent    Framing = "confluent"     // a zero byte and the schema's ID
	Bare         Framing = "bare"          // nothing
	SingleObject Framing = "single-object" // C3 01 and the schema's fingerprint
	Container    Framing = "container"     // a file: the schema, and blocks of datums
)

// ParseFraming returns the framing of that name.
func ParseFraming(name string) (Framing, error) {
	if framing := Framing(name); slices.Contains([]Framing{Confluent, Bare, SingleObject, Container}, framing) {
		return framing, nil
	}
	return "", fmt.Errorf("it must be confluent, bare, single-object or container, not %.64q", name)
}

const (
	confluentHeaderSize    = 5
	singleObjectHeaderSize = 10
	singleObjectMagic      = "\xc3\x01"
)

// CutConfluent splits a Confluent-framed value. Read the datum with [Schema.Confluent].
func CutConfluent(value []byte) (id int32, datum []byte, err error) {
	if len(value) < confluentHeaderSize || value[0] != 0 {
		return 0, nil, notFramed(value, "Confluent-framed", "00 and a 4-byte schema ID")
	}
	return int32(binary.BigEndian.Uint32(value[1:])), value[confluentHeaderSize:], nil
}

// AppendConfluent appends the header that goes before a datum of [Schema.Confluent].
func AppendConfluent(dst []byte, id int32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(id))
}

// CutSingleObject splits a value in the single-object encoding.
func CutSingleObject(value []byte) (fingerprint uint64, datum []byte, err error) {
	if len(value) < singleObjectHeaderSize || !bytes.HasPrefix(value, []byte(singleObjectMagic)) {
		return 0, nil, notFramed(value, "an Avro single object", "c3 01 and an 8-byte fingerprint")
	}
	return binary.LittleEndian.Uint64(value[len(singleObjectMagic):]), value[singleObjectHeaderSize:], nil
}

// AppendSingleObject appends the header that goes before a single object's datum.
func AppendSingleObject(dst []byte, fingerprint uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, singleObjectMagic...), fingerprint)
}

func notFramed(value []byte, framing, start string) error {
	if len(value) == 0 {
		return fmt.Errorf("the value is not %s: it is empty", framing)
	}
	return fmt.Errorf("the value is not %s: it should start with %s, but starts with % .4x", framing, start, value)
}
