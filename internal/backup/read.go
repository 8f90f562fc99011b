package backup

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// chunkBytes is how much of a log is read at a time, unless one batch is larger.
const chunkBytes = 2 << 20

// resources yields those in one of a backup's files. An error is the last thing that it yields.
func (b *Backup) resources(name string, seen io.Writer) iter.Seq2[*leatv1.SavedResource, error] {
	return func(yield func(*leatv1.SavedResource, error) bool) {
		f, err := os.Open(filepath.Join(b.dir, name))
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()
		for in := bufio.NewReader(io.TeeReader(f, seen)); ; {
			resource := new(leatv1.SavedResource)
			if err := protodelim.UnmarshalFrom(in, resource); errors.Is(err, io.EOF) || !yield(resource, err) || err != nil {
				return
			}
		}
	}
}

// chunks yields a log's file as runs of whole batches, which are only lent. An error is
// the last thing that it yields.
func (b *Backup) chunks(l *Log) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		f, err := os.Open(filepath.Join(b.dir, l.fileName()))
		if err != nil {
			yield(nil, err)
			return
		}
		defer f.Close()
		buffer := make([]byte, min(chunkBytes, max(l.Bytes, 0)))
		for at := int64(0); at < l.Bytes; {
			chunk, err := readChunk(io.NewSectionReader(f, at, l.Bytes-at), buffer)
			if !yield(chunk, err) || err != nil {
				return
			}
			at += int64(len(chunk))
		}
	}
}

// readChunk returns the first batches, as many as fit in the buffer, or else just one.
func readChunk(from *io.SectionReader, buffer []byte) ([]byte, error) {
	buffer = buffer[:min(int64(len(buffer)), from.Size())]
	if _, err := from.ReadAt(buffer, 0); err != nil {
		return nil, err
	}
	if whole := len(buffer) - len(skipBatches(buffer, math.MaxInt64)); whole > 0 {
		return buffer[:whole], nil
	}
	size, err := batch.Size(buffer)
	if err != nil {
		return nil, err
	} else if int64(size) > from.Size() {
		return nil, io.ErrUnexpectedEOF
	}
	large := make([]byte, size)
	_, err = io.ReadFull(from, large)
	return large, err
}

// skipBatches returns what follows the whole batches that begin below an offset.
func skipBatches(data []byte, below int64) []byte {
	for {
		b, rest, err := batch.Cut(data)
		if err != nil || b.BaseOffset() >= below {
			return data
		}
		data = rest
	}
}
