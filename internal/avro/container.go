package avro

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/twmb/avro/ocf"
)

const (
	fileMagic = "Obj\x01"
	schemaKey = "avro.schema"
	codecKey  = "avro.codec"
	syncSize  = 16

	// maxEmptyBlocks bounds the time that passes without a datum, and so without a chance for the caller to stop.
	maxEmptyBlocks = 1000
)

// File is a container file whose header has been read.
type File struct {
	// Schema is the text of the writer's schema. It points into the file.
	Schema []byte

	codec  string
	sync   []byte
	blocks cursor
}

// OpenFile reads the header of a container file.
func OpenFile(data []byte) (*File, error) {
	if !bytes.HasPrefix(data, []byte(fileMagic)) {
		return nil, notFramed(data, "an Avro container file", "4f 62 6a 01")
	}
	f, c := &File{codec: "null"}, newCursor(data)
	c.at = len(fileMagic)
	for b := (block{}); c.err == nil && c.more(&b); {
		switch key, value := c.sized(), c.sized(); string(key) {
		case schemaKey:
			f.Schema = value
		case codecKey:
			f.codec = string(value)
		}
	}
	if f.sync = c.take(c.at, syncSize); c.err != nil {
		return nil, damaged(c.err)
	}
	if f.Schema == nil {
		return nil, errors.New("the container file's header has no schema")
	}
	f.blocks = c
	return f, nil
}

func damaged(f *fault) error {
	return fmt.Errorf("the container file is damaged or cut short at byte %d: %s", f.at, f.cause)
}

// Each calls yield with each datum, which is good only until it returns, and stops at the first error.
// The writer is f.Schema, parsed.
func (f *File) Each(writer *Schema, yield func(datum []byte) error) error {
	codec, err := newCodec(f.codec)
	if err != nil {
		return err
	}
	if codec != nil {
		defer codec.Close()
	}
	var expanded, emptyBlocks, number int
	datums := newCursor(nil) // one allowance of values for the whole file
	for c := f.blocks; c.at < len(c.data); {
		start := c.at
		count, data := c.long(), c.sized()
		if sync := c.take(c.at, syncSize); !bytes.Equal(sync, f.sync) {
			c.fail(c.at-len(sync), "a block does not end with the file's marker")
		}
		if count == 0 {
			if emptyBlocks++; emptyBlocks > maxEmptyBlocks {
				c.fail(start, "it has more than %d empty blocks", maxEmptyBlocks)
			}
		}
		if c.err != nil {
			return damaged(c.err)
		}
		if codec != nil {
			if data, err = codec.(ocf.BoundedDecompressor).DecompressBounded(data, maxValueSize); err != nil {
				return fmt.Errorf("the %s block at byte %d of the container file is damaged, or expands to more than %d bytes", f.codec, start, maxValueSize)
			}
		}
		if expanded += len(data); expanded > maxValueSize {
			return fmt.Errorf("the container file expands to more than the limit of %d bytes; split it", maxValueSize)
		}
		datums.values += valuesIn(expanded) - valuesIn(expanded-len(data))
		if !datums.spend(start, uint64(count)) {
			return damaged(datums.err)
		}
		for range count {
			number++
			datums.data, datums.at = data, 0
			if datums.skip(writer.root); datums.err != nil {
				return fmt.Errorf("datum %d of the container file: %w", number, datums.err.asError())
			}
			if err := yield(data[:datums.at]); err != nil {
				return err
			}
			data = data[datums.at:]
		}
		if len(data) > 0 {
			return fmt.Errorf("the block at byte %d of the container file has %d bytes left over after its datums", start, len(data))
		}
	}
	return nil
}

// newCodec returns nil for blocks that are not compressed.
func newCodec(name string) (ocf.Codec, error) {
	switch name {
	case "null":
		return nil, nil
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression), nil
	case "snappy":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	}
	return nil, fmt.Errorf("the container file's codec is %.32q; write it with null, deflate, snappy or zstandard", name)
}

// AppendFile appends a container file that holds the datums, uncompressed. The same datums give the same bytes.
func AppendFile(dst []byte, writer *Schema, datums ...[]byte) []byte {
	data := bytes.Join(datums, nil)
	hash := sha256.Sum256(data) // a marker that the data cannot contain
	sync := hash[:syncSize]
	dst = binary.AppendVarint(append(dst, fileMagic...), 2)
	for _, text := range []string{schemaKey, writer.standalone, codecKey, "null"} {
		dst = append(binary.AppendVarint(dst, int64(len(text))), text...)
	}
	dst = append(append(dst, 0), sync...)
	if len(datums) == 0 {
		return dst
	}
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(len(datums))), int64(len(data)))
	return append(append(dst, data...), sync...)
}
