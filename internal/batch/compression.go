package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Compression is how a batch's records are compressed.
type Compression uint8

// The numbers are those of the batch format.
const (
	None Compression = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var compressionNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// ParseCompression returns the compression of that name, in any letter case.
func ParseCompression(name string) (Compression, error) {
	i := slices.Index(compressionNames, strings.ToLower(name))
	if i < 0 {
		return None, fmt.Errorf("unknown compression %q: choose from %s", name, strings.Join(compressionNames, ", "))
	}
	return Compression(i), nil
}

func (c Compression) String() string {
	if c > Zstd {
		return fmt.Sprintf("compression %d", uint8(c))
	}
	return compressionNames[c]
}

// Compress returns the batch with its records compressed, in the same memory, or
// as it is if that would not make it smaller. Seal it afterwards.
func (b Batch) Compress(c Compression) Batch {
	if c == None || b.Compression() != None {
		return b
	}
	scratch := scratchBuffers.Get().(*bytes.Buffer)
	defer scratchBuffers.Put(scratch)
	scratch.Reset()

	records := b[HeaderSize:]
	if err := c.compress(scratch, records); err != nil || scratch.Len() >= len(records) {
		return b
	}
	b.setInt16(atAttributes, int16(c))
	return append(b[:HeaderSize], scratch.Bytes()...)
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

// Compressors and decompressors are costly to make. With a concurrency of one,
// zstd's start no goroutines and need no closing.
var (
	scratchBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

	compressors = [...]sync.Pool{
		Gzip: {New: func() any { return gzip.NewWriter(nil) }},
		LZ4: {New: func() any {
			w := lz4.NewWriter(nil)
			return must(w, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb)))
		}},
		Zstd: {New: func() any {
			return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)))
		}},
	}

	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	lz4Readers  = sync.Pool{New: func() any { return lz4.NewReader(nil) }}
	zstdReaders = sync.Pool{New: func() any {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxSize)))
	}}
)

func (c Compression) compress(dst *bytes.Buffer, src []byte) error {
	if c == Snappy {
		compressSnappy(dst, src)
		return nil
	}
	w := compressors[c].Get().(compressor)
	defer compressors[c].Put(w)
	w.Reset(dst)
	_, err := w.Write(src)
	return errors.Join(err, w.Close())
}

// expand returns the records in src, or ErrTooLarge once they pass limit bytes.
func (c Compression) expand(src []byte, limit int) (records []byte, err error) {
	switch c {
	case None:
		return src, nil
	case Snappy:
		records, err = expandSnappy(src, limit)
	case Gzip:
		r := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(r)
		if err = r.Reset(bytes.NewReader(src)); err == nil {
			records, err = readAtMost(r, limit)
		}
	case LZ4:
		r := lz4Readers.Get().(*lz4.Reader)
		defer lz4Readers.Put(r)
		r.Reset(bytes.NewReader(src))
		records, err = readAtMost(r, limit)
	case Zstd:
		r := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(r)
		if err = r.Reset(bytes.NewReader(src)); err == nil {
			records, err = readAtMost(r, limit)
		}
	default:
		return nil, malformed("unknown %s", c)
	}
	switch {
	case errors.Is(err, ErrTooLarge):
		return nil, fmt.Errorf("%w: a %s batch expands to more than %d bytes", ErrTooLarge, c, limit)
	case err != nil:
		return nil, malformed("its %s data does not decode: %v", c, err)
	}
	return records, nil
}

// readAtMost lets memory grow with what really arrives, never with a claimed size.
func readAtMost(r io.Reader, limit int) ([]byte, error) {
	scratch := scratchBuffers.Get().(*bytes.Buffer)
	defer scratchBuffers.Put(scratch)
	scratch.Reset()
	if _, err := scratch.ReadFrom(io.LimitReader(r, int64(limit)+1)); err != nil {
		return nil, err
	}
	if scratch.Len() > limit {
		return nil, ErrTooLarge
	}
	return bytes.Clone(scratch.Bytes()), nil
}

// must is for constructors that fail only on wrong options.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
