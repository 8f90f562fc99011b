package file

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
)

// readWhole sends a settled file as one record, unless it was sent as it is.
func (r *reader) readWhole(ctx context.Context, f *followed, file *os.File) error {
	if f.done = f.Sent && f.Offset == f.size && f.Modified == f.modified; f.done {
		return nil
	}
	if hasWriter(file) {
		return nil
	}
	size := int(min(f.size, int64(r.env.MaxRecordBytes)))
	r.buffer = slices.Grow(r.buffer[:0], size+1) // never nil, which would make a tombstone
	value := r.buffer[:size]
	if _, err := io.ReadFull(file, value); err != nil {
		r.warn(f.name, err.Error())
		return nil
	}
	if info, err := file.Stat(); err != nil || stampOf(info) != f.stamp {
		return err
	}
	var err error
	if int64(size) < f.size {
		err = r.refuse(ctx, f, value, fmt.Errorf("file %q is over the limit of %d bytes for a record", f.name, r.env.MaxRecordBytes))
	} else {
		err = r.out.Send(ctx, client.Record{Value: value, Headers: f.headers()})
	}
	if err != nil {
		return err
	}
	f.Sent, f.Offset, f.Modified, f.done = true, f.size, f.modified, true
	return r.advance(ctx, f, len(value))
}

func (r *reader) refuse(ctx context.Context, f *followed, value []byte, reason error) error {
	return r.out.Refuse(ctx, client.Record{Value: connector.Beginning(value), Headers: f.headers()}, reason)
}
