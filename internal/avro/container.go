package avro

import (
	"bytes"
	"errors"
	"io"

	twmb "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// File is a container file whose header has been read.
type File struct {
	// Schema is the text of the writer's schema. It points into the file.
	Schema []byte
	data   []byte
}

// OpenFile reads the header of a container file.
func OpenFile(data []byte) (*File, error) {
	reader, err := ocf.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return &File{reader.Metadata()["avro.schema"], data}, reader.Close()
}

// Each calls yield with each datum, which is good only until it returns, and stops at the first error.
// The writer is f.Schema, parsed.
func (f *File) Each(writer *Schema, yield func(datum []byte) error) error {
	reader, err := ocf.NewReader(bytes.NewReader(f.data), ocf.WithDecodeOpts(twmb.TaggedUnions()))
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		var value any
		if err := reader.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		datum, err := writer.library.Encode(value)
		if err != nil {
			return err
		}
		if err := yield(datum); err != nil {
			return err
		}
	}
}

// AppendFile appends a container file that holds the datums, uncompressed. The same datums give the same bytes.
func AppendFile(dst []byte, writer *Schema, datums ...[]byte) []byte {
	out := bytes.NewBuffer(dst)
	file, _ := ocf.NewWriter(out, writer.library, ocf.WithSyncMarker([16]byte{1}))
	for _, datum := range datums {
		_, _ = file.Write(datum)
	}
	_ = file.Close()
	return out.Bytes()
}
