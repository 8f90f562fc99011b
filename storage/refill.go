package storage

import (
	"fmt"

	"github.com/leatstream/leat/internal/batch"
)

// An Origin is all that another replica needs to begin where a log does.
type Origin struct {
	// Offset is that of the log's first batch, which may straddle its start.
	Offset int64
	// Epoch is that of the record before.
	Epoch int32
	// Producers is a snapshot of what the batches before say about their producers.
	Producers []byte
}

// Origin returns a [*CorruptError] if the log's first batch is damaged.
func (l *Log) Origin() (Origin, error) {
	ends, err := l.lockForRead()
	if err != nil {
		return Origin{}, err
	}
	defer l.filesMu.RUnlock()
	offset := ends.Start
	if offset < ends.Appended {
		data, _, err := l.read(offset, ends.Appended, 1, func(size int) []byte { return make([]byte, size) })
		if err != nil {
			return Origin{}, err
		}
		if first := batch.Batch(data); !first.IsGap() { // A read clips a gap to the start.
			offset = first.BaseOffset()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return Origin{Offset: offset, Epoch: l.epochs.at(offset - 1), Producers: l.snapshotBeforeLocked(offset)}, nil
}

// Reset durably discards all that the log has, and leaves it empty at another
// replica's origin. A crash leaves either that or a prefix of what it had.
func (l *Log) Reset(o Origin) error {
	d := newDecoder(producersTag, o.Producers)
	stamp, known := decodeCacheStamp(d), decodeProducers(d)
	if !d.done() || o.Offset < 0 || stamp != (cacheStamp{l.id, o.Offset, o.Epoch}) {
		return fmt.Errorf("%w: that is no origin of log %v", ErrOutOfRange, l.id)
	}
	defer l.notify()
	l.store.trimMu.Lock()
	defer l.store.trimMu.Unlock()
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	// Recovery would adopt whatever it found above the origin.
	if err := l.truncateTail(max(o.Offset, l.start)); err != nil {
		return err
	}
	if err := l.flushLocked(anyCacheLag); err != nil {
		return err
	}
	l.filesMu.Lock()
	defer l.filesMu.Unlock()

	// A full disk must not keep the log from making room, so this may fail.
	saved := l.saveOriginSnapshot(o) == nil
	at := startOfSegment(o.Offset)
	state := logState{beginning: beginning{start: o.Offset, head: at}, end: at}
	if o.Offset > 0 {
		state.epochs = epochTable{{o.Epoch, o.Offset - 1}}
	}
	if err := l.become(state); err != nil || saved {
		return err
	}
	l.mu.Lock()
	l.producers = known
	l.mu.Unlock()
	if err := l.saveOriginSnapshot(o); err != nil {
		l.store.warner.warn(cacheNotSaved, err)
	}
	return nil
}

func (l *Log) saveOriginSnapshot(o Origin) error {
	if o.Offset == 0 {
		return nil
	}
	if !l.named {
		if err := MakeDir(l.store.opts.FS, l.dir); err != nil {
			return err
		}
		l.named = true
	}
	return l.saveSnapshot(headSlots, o.Producers, o.Offset)
}
