package storage

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/leatstream/leat/internal/batch"
)

const scanBufferBytes = 256 << 10

// scan shows visit each batch of a segment from byte at up to byte end, going
// by their lengths alone and so without verifying them. It stops when visit
// returns false, or at bytes that cannot be a batch. A missing file is empty.
func (l *Log) scan(seg *segment, at, end int64, visit func(b batch.Batch, at int64) bool) error {
	if at >= end {
		return nil
	}
	err := l.withFile(seg, func(file File) error {
		reader := bufio.NewReaderSize(io.NewSectionReader(file, at, end-at), int(min(end-at, scanBufferBytes)))
		var b batch.Batch
		for end-at >= batch.HeaderSize {
			header, err := reader.Peek(batch.HeaderSize)
			if err != nil {
				return err
			}
			size, err := batch.Size(header)
			if err != nil || int64(size) > end-at {
				break
			}
			b = slices.Grow(b[:0], size)[:size]
			if _, err := io.ReadFull(reader, b); err != nil || !visit(b, at) {
				return err
			}
			at += int64(size)
		}
		return nil
	})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// verify checks all of a batch, given the offset at which it should begin.
func verify(b batch.Batch, offset int64, epochs epochTable) error {
	if b.BaseOffset() != offset {
		return fmt.Errorf("the batch there claims offset %d", b.BaseOffset())
	}
	if epoch := epochs.at(offset); b.LeaderEpoch() != epoch {
		return fmt.Errorf("the batch there claims epoch %d, not %d", b.LeaderEpoch(), epoch)
	}
	return b.Verify()
}
