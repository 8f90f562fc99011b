package storage

import (
	"path/filepath"

	"github.com/leatstream/leat/internal/batch"
)

const (
	// draftName is the file of a draft until it is finished.
	draftName = "compacted.tmp"

	draftBufferBytes = 256 << 10
	// draftSyncBytes bounds what a producer's sync can find ahead of it.
	draftSyncBytes = 8 << 20
)

// A draft is the segment that compaction writes to replace some consecutive ones.
type draft struct {
	log     *Log
	sources []extent
	index   *index

	file            File // nil until the first write
	buf             []byte
	written, synced int64
}

func (d *draft) path() string { return filepath.Join(d.log.dir, draftName) }
func (d *draft) size() int64  { return d.index.tip.at }
func (d *draft) span() Span   { return Span{d.sources[0].Base, d.sources[len(d.sources)-1].End} }

// add appends a batch, after gaps for the offsets that were left out.
func (d *draft) add(b batch.Batch) error {
	d.skipTo(b.BaseOffset())
	d.put(b)
	if len(d.buf) < draftBufferBytes {
		return nil
	}
	return d.write(draftSyncBytes)
}

func (d *draft) put(b batch.Batch) {
	d.buf = append(d.buf, b...)
	d.index.add(b)
}

func (d *draft) skipTo(end int64) {
	if d.index.tip.offset < end {
		for _, gap := range d.log.epochTable().gaps(Span{d.index.tip.offset, end}) {
			d.put(gap)
		}
	}
}

// finish makes all of the draft durable.
func (d *draft) finish() error {
	d.skipTo(d.span().End)
	return d.write(0)
}

// write empties the buffer, and syncs if more than maxUnsynced bytes are due.
func (d *draft) write(maxUnsynced int64) error {
	err := d.log.store.space.borrow(int64(len(d.buf)))
	if err == nil && d.file == nil {
		if err = d.log.store.opts.FS.RemoveAll(d.path()); err == nil {
			d.file, err = d.log.store.opts.FS.Create(d.path())
		}
	}
	if err == nil {
		_, err = d.file.WriteAt(d.buf, d.written)
		d.written, d.buf = d.written+int64(len(d.buf)), d.buf[:0]
	}
	if err == nil && d.written-d.synced > maxUnsynced {
		d.synced, err = d.written, d.file.Sync()
	}
	return markDiskFull(err)
}

// discard lets go of the draft's file. Should that stay, the next start removes it.
func (d *draft) discard() {
	if d.file != nil {
		_ = d.file.Close()
		_ = d.log.store.opts.FS.RemoveAll(d.path())
	}
}
