package storage

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A Store is a folder of logs that share a journal. It is safe for concurrent use.
type Store struct {
	dir     string
	opts    Options
	catalog *catalog
	journal *journal
	files   *fileCache
	indexes *lru.Cache[*segment, index] // of sealed segments
	space   *spaceGuard
	warner  *warner

	scheduler   *scheduler
	commits     *workQueue[*Log]
	flushes     *workQueue[*Log]
	checkpoints *workQueue[struct{}]
	commitBuf   []byte // guarded by journal.mu

	sinceCheckpoint atomic.Int64 // bytes appended
	checkpointMu    sync.Mutex
	trimMu          sync.Mutex // admits one Trim or Reset at a time

	// logsMu is held for writing to close logs, and for reading to keep that
	// from happening.
	logsMu sync.RWMutex
	closed bool
	// unusable has the logs whose recovery or removal has failed. They keep
	// their journal files, and cannot be opened.
	unusable map[LogID]error
	// strays are the folders that a crash kept out of the catalog. They are noted at
	// the start, so that a removal need not list every log's.
	strays []LogID

	mu   sync.Mutex
	logs map[LogID]*Log // nil while one is being opened
}

// Open opens the store in dir, which it creates if need be, and recovers from
// any crash. The caller sees to it that no other store has dir open.
func Open(dir string, opts Options) (*Store, error) {
	opts = opts.withDefaults()
	if err := MakeDir(opts.FS, dir); err != nil {
		return nil, markDiskFull(err)
	}
	files, err := opts.FS.List(dir)
	if err != nil {
		return nil, err
	}
	catalog, err := loadCatalog(opts.FS, dir, slices.ContainsFunc(files, holdsData), opts.Random)
	if err != nil {
		return nil, err
	}
	s, err := newStore(dir, opts, catalog)
	if err != nil {
		return nil, err
	}
	s.strays = straysAmong(files, catalog.list())
	if err := s.replayJournal(files); err != nil {
		return nil, err
	}
	// A store on a full disk must still serve reads and deletions, unless it
	// has never had a catalog and so has nothing to serve.
	existed := catalog.unfinished != nil
	if err := s.checkpointLocked(true); err != nil {
		if !existed || !errors.Is(err, ErrDiskFull) {
			s.journal.switchTo(nil)
			return nil, err
		}
		s.warner.warn(checkpointFailed, err)
	}
	return s, nil
}

func holdsData(entry DirEntry) bool {
	_, isLog := parseLogID(entry.Name)
	_, isJournal := journalKind.parse(entry.Name)
	return isLog || isJournal && entry.Size > 0
}

func newStore(dir string, opts Options, catalog *catalog) (*Store, error) {
	indexes, err := lru.New[*segment, index](cachedIndexes)
	if err != nil {
		return nil, err
	}
	s := &Store{
		dir:     dir,
		opts:    opts,
		catalog: catalog,
		journal: &journal{
			fs: opts.FS, dir: dir, checkpointAt: opts.JournalBytes, now: opts.Now,
			frameTag: catalog.state.frameTag, nextFrame: catalog.state.nextFrame,
		},
		files:     &fileCache{fs: opts.FS, limit: opts.MaxOpenFiles},
		indexes:   indexes,
		space:     &spaceGuard{fs: opts.FS, dir: dir, reserve: opts.ReserveBytes},
		warner:    &warner{logger: opts.Logger, now: opts.Now, last: map[string]time.Time{}},
		scheduler: &scheduler{custom: opts.Schedule},
		unusable:  map[LogID]error{},
		logs:      map[LogID]*Log{},
	}
	s.commits = newWorkQueue(s.scheduler, 1, math.MaxInt, s.commit)
	s.flushes = newWorkQueue(s.scheduler, parallelSyncs, 1, func(logs []*Log) { logs[0].flushJob() })
	s.checkpoints = newWorkQueue(s.scheduler, 1, 1, func([]struct{}) { s.checkpointJob() })
	return s, nil
}

// Close syncs and closes every log, so that the next Open has nothing to replay.
func (s *Store) Close() error {
	s.scheduler.stop()
	var logs []*Log
	defer func() { notify(logs) }()
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	s.logsMu.Lock()
	defer s.logsMu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	logs = s.openLogs()
	errs := s.scheduler.forEach(len(logs), func(i int) error { return logs[i].flushAndClose() })
	return errors.Join(append(errs, s.checkpointLocked(false))...)
}

// OpenLog opens a log, which is empty if the store has never had it. A log can
// be opened once. An error concerns this log alone. Damage to known offsets is
// not an error: see [Log.Damage].
func (s *Store) OpenLog(id LogID, cfg LogConfig) (*Log, error) {
	s.logsMu.RLock()
	defer s.logsMu.RUnlock()
	if s.closed {
		return nil, ErrClosed
	}
	if err := s.unusable[id]; err != nil {
		return nil, err
	}
	s.mu.Lock()
	_, taken := s.logs[id]
	if !taken {
		s.logs[id] = nil
	}
	s.mu.Unlock()
	if taken {
		return nil, fmt.Errorf("log %v is already open", id)
	}

	l := newLog(s, id, cfg)
	err := l.recover(s.catalog.enrol(id))

	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		delete(s.logs, id)
		return nil, fmt.Errorf("open log %v: %w", id, markDiskFull(err))
	}
	s.logs[id] = l
	return l, nil
}

// Logs lists the logs that the store has, whether open or not.
func (s *Store) Logs() []LogID { return s.catalog.list() }

func (s *Store) openLogs() []*Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	var logs []*Log
	for _, id := range sortedIDs(s.logs) {
		if l := s.logs[id]; l != nil {
			logs = append(logs, l)
		}
	}
	return logs
}

func (s *Store) logDir(id LogID) string { return filepath.Join(s.dir, id.String()) }
