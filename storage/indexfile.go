package storage

// loadIndex reads a segment's index file, and scans whatever that does not cover.
func (l *Log) loadIndex(v segmentView) (x *index, scanned int64, err error) {
	d, _, err := l.readCache(l.path(indexKind, v.segment.base), indexTag, v.end, v.epochs)
	if err != nil {
		return nil, 0, err
	}
	if x = decodeIndex(d); !d.done() || x.entries[0].offset != v.segment.base {
		x = newIndex(v.segment.base)
	}
	if head := v.headEntry(); x.tip.at < head.at {
		x.tip = head
		x.markTip()
	}
	loaded := x.tip.at
	err = l.extendIndex(x, v)
	return x, x.tip.at - loaded, err
}

// saveIndex writes the index of flushed batches. Only the active segment's is
// worth a sync, since a start does not wait for the others to be rebuilt. One
// with gaps is not saved: its times would be wrong after a repair.
func (l *Log) saveIndex(x index, epochs epochTable, write func(FS, string, []byte) error) {
	if x.tip.at == 0 || len(x.gaps) > 0 {
		return
	}
	e := l.newCacheEncoder(x.tip.offset, epochs)
	x.encode(&e)
	if err := write(l.store.opts.FS, l.path(indexKind, x.entries[0].offset), e.seal(indexTag)); err != nil {
		l.store.warner.warn(cacheNotSaved, err)
	}
}

// sealIndex moves a sealed and flushed segment's index to its file.
func (l *Log) sealIndex(seg *segment) {
	l.mu.Lock()
	x, epochs := *seg.index, l.epochs
	l.mu.Unlock()
	l.saveIndex(x, epochs, overwrite)
	l.cacheIndex(seg, x)
}

// cacheIndex leaves a sealed segment's index to the store's cache.
func (l *Log) cacheIndex(seg *segment, x index) {
	l.store.indexes.Add(seg, x)
	l.mu.Lock()
	defer l.mu.Unlock()
	seg.index, seg.newest = nil, new(x.tip.newest)
}

// dropIndex has a sealed segment's index loaded again when it is next needed.
func (l *Log) dropIndex(seg *segment) {
	l.store.indexes.Remove(seg)
	l.mu.Lock()
	defer l.mu.Unlock()
	seg.index, seg.newest = nil, nil
}
