package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"path/filepath"
	"sync"
)

// A position is a place between two batches of a log.
type position struct {
	offset  int64
	segment int64 // the segment's first offset
	bytes   int64 // into the segment
}

// startOfSegment is the first position in the segment that begins at offset.
func startOfSegment(offset int64) position { return position{offset: offset, segment: offset} }

func (p position) encode(e *encoder) { e.ints(p.offset, p.segment, p.bytes) }

func decodePosition(d *decoder) position { return position{d.int(), d.int(), d.int()} }

// A logState is what the catalog knows of a log.
type logState struct {
	beginning
	end      position // the segments were synced up to here
	epochs   epochTable
	arrivals arrivalTable
	// replayFrom is the first journal frame that may concern the log. Earlier
	// ones describe a tail that was cut since, or a namesake that was removed.
	replayFrom int64
	compaction compactionState
}

// catalogState is what a catalog file holds.
type catalogState struct {
	frameTag   tag     // random, so that no record's bytes can pass for a journal frame
	nextFrame  int64   // earlier frames concern only logs that are listed here
	checkpoint int64   // earlier frames are needed only by logs that went offline
	journals   []int64 // the journal files that must exist
	logs       map[LogID]logState
}

// The catalog lists a store's logs. It is kept in two files, overwritten one
// after the other, so that it survives a torn write or damage to either and can
// be saved on a full disk. What it holds in memory is always safe to save.
type catalog struct {
	fs    FS
	dir   string
	paths [2]string

	mu      sync.Mutex
	state   catalogState
	changes int64

	saveMu sync.Mutex
	saved  int64 // how many of the changes are on disk
	// unfinished is content that may be durable in only one of the files. It is
	// written again before anything else, lest that one be the one that tears.
	unfinished []byte
	named      bool // whether the files' names are known to be durable
}

// loadCatalog reads the catalog in dir. If dir holds no data, it starts one.
func loadCatalog(fsys FS, dir string, holdsData bool, random func() uint64) (*catalog, error) {
	c := &catalog{fs: fsys, dir: dir, paths: [2]string{filepath.Join(dir, "catalog"), filepath.Join(dir, "catalog.copy")}}
	for _, path := range c.paths {
		data, err := ReadFile(fsys, path)
		if state, ok := decodeCatalog(data); ok {
			c.state, c.unfinished = state, data
			return c, nil
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			// The copy may be older than a file that is whole but unreadable.
			return nil, err
		}
	}
	if holdsData {
		return nil, fmt.Errorf("%w: neither %s nor its copy is a whole catalog", ErrCorrupt, c.paths[0])
	}
	c.state = catalogState{frameTag: tag(random() | 1), nextFrame: 1, checkpoint: 1, logs: map[LogID]logState{}}
	return c, nil
}

// update changes the catalog in memory.
func (c *catalog) update(change func(*catalogState)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
	c.changes++
}

func (c *catalog) set(id LogID, log logState) {
	c.update(func(state *catalogState) {
		state.logs[id] = log
		state.nextFrame = max(state.nextFrame, log.replayFrom)
	})
}

// enrol returns a log's state, and first lists the log if it is new.
func (c *catalog) enrol(id LogID) (log logState) {
	c.update(func(state *catalogState) {
		log = state.lookUp(id)
		state.logs[id] = log
	})
	return log
}

func (c *catalog) list() []LogID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sortedIDs(c.state.logs)
}

// save makes every change so far durable. Concurrent calls share the work.
func (c *catalog) save() error {
	c.saveMu.Lock()
	defer c.saveMu.Unlock()
	c.mu.Lock()
	changes := c.changes
	var data []byte
	if changes > c.saved {
		data = c.state.encode()
	}
	c.mu.Unlock()
	if data == nil {
		return nil
	}
	if c.unfinished != nil {
		if err := c.write(c.unfinished); err != nil {
			return err
		}
	}
	if err := c.write(data); err != nil {
		return err
	}
	c.saved = changes
	return nil
}

func (c *catalog) write(data []byte) error {
	for _, path := range c.paths {
		err := markDiskFull(overwriteAndSync(c.fs, path, data))
		if body, _ := catalogTag.unseal(data); errors.Is(err, ErrDiskFull) {
			// A trim has to be saved before it makes room, and can do without the padding.
			err = markDiskFull(overwriteAndSync(c.fs, path, data[:envelopeSize+len(body)]))
		}
		if err != nil {
			return fmt.Errorf("save catalog: %w", err)
		}
		c.unfinished = data
	}
	if !c.named {
		if err := c.fs.SyncDir(c.dir); err != nil {
			return fmt.Errorf("save catalog: %w", err)
		}
	}
	c.named, c.unfinished = true, nil
	return nil
}

// lookUp returns a log's state, which for an unlisted log is that of an empty one.
func (s *catalogState) lookUp(id LogID) logState {
	if log, ok := s.logs[id]; ok {
		return log
	}
	return logState{replayFrom: s.nextFrame}
}

func (s *catalogState) encode() []byte {
	e := newEncoder(nil)
	e.ints(int64(s.frameTag), s.nextFrame, s.checkpoint)
	e.count(len(s.journals))
	e.ints(s.journals...)
	e.count(len(s.logs))
	ids := sortedIDs(s.logs)
	for _, id := range ids {
		log := s.logs[id]
		e.logID(id)
		e.ints(log.start, log.replayFrom)
		log.end.encode(&e)
		log.epochs.encode(&e)
	}
	for _, id := range ids {
		s.logs[id].head.encode(&e)
		s.logs[id].arrivals.encode(&e)
	}
	s.encodeCompactions(&e)
	// Room to spare means that a save seldom needs free space.
	const minFileSize = 4096
	data := e.seal(catalogTag)
	return padTo(data, max(minFileSize, 1<<bits.Len(uint(len(data)+len(data)/4))))
}

func decodeCatalog(data []byte) (catalogState, bool) {
	d := newDecoder(catalogTag, data)
	s := catalogState{frameTag: tag(d.int()), nextFrame: d.int(), checkpoint: d.int(), logs: map[LogID]logState{}}
	s.journals = decodeList(d, (*decoder).int)
	for range d.count() {
		id := d.logID()
		s.logs[id] = logState{beginning: beginning{start: d.int()}, replayFrom: d.int(), end: decodePosition(d), epochs: decodeEpochs(d)}
	}
	if d.done() {
		return s, true // It is from before logs had heads and arrivals.
	}
	for _, id := range sortedIDs(s.logs) {
		log := s.logs[id]
		log.head, log.arrivals = decodePosition(d), decodeArrivals(d)
		s.logs[id] = log
	}
	s.decodeCompactions(d)
	return s, d.done()
}
