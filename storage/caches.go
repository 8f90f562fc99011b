package storage

import (
	"errors"
	"io/fs"
)

const cacheNotSaved = "could not save an index or a producer snapshot"

// A cacheStamp heads a cache file, and says what it was derived from. Offset
// and epoch together identify a log's history up to that point.
type cacheStamp struct {
	log   LogID
	end   int64
	epoch int32 // of the record before end
}

func (l *Log) newCacheEncoder(end int64, epochs epochTable) encoder {
	e := newEncoder(nil)
	e.logID(l.id)
	e.ints(end, int64(epochs.at(end-1)))
	return e
}

func decodeCacheStamp(d *decoder) cacheStamp {
	return cacheStamp{log: d.logID(), end: d.int(), epoch: int32(d.int())}
}

// readCache returns a decoder of a cache file, and the offset that the file
// reaches. The decoder has failed unless the file is whole and describes this
// log below maxEnd.
func (l *Log) readCache(path string, t tag, maxEnd int64, epochs epochTable) (d *decoder, end int64, err error) {
	data, err := ReadFile(l.store.opts.FS, path)
	d = newDecoder(t, data)
	stamp := decodeCacheStamp(d)
	if errors.Is(err, fs.ErrNotExist) {
		return d, 0, nil
	}
	if d.failed || stamp.end > maxEnd || stamp != (cacheStamp{l.id, stamp.end, epochs.at(stamp.end - 1)}) {
		// Left alone, it could come to look right once the log has grown again.
		d.fail()
		return d, 0, l.store.opts.FS.RemoveAll(path)
	}
	return d, stamp.end, nil
}

// caches are a log's active index and producers, as they were at one moment.
type caches struct {
	index     index
	epochs    epochTable
	producers []byte // nil if they lack batches that a repair may bring back
}

func (l *Log) captureCachesLocked() *caches {
	l.cacheLag = 0
	c := &caches{index: *l.activeLocked().index, epochs: l.epochs}
	if l.unreplayed <= l.start {
		e := l.newCacheEncoder(l.appended.offset, l.epochs)
		l.producers.encode(&e)
		c.producers = e.seal(producersTag)
	}
	return c
}

// saveCaches writes caches whose batches are flushed.
func (l *Log) saveCaches(c *caches) {
	l.saveIndex(c.index, c.epochs, overwriteAndSync)
	if c.producers == nil {
		return
	}
	if err := l.saveSnapshot(tailSlots, c.producers, c.index.tip.offset); err != nil {
		l.store.warner.warn(cacheNotSaved, err)
	}
}
