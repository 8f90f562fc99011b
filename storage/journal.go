package storage

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// A journal file grows ahead of its small frames, because overwriting
	// spares a sync the file system's own bookkeeping. The step doubles, so
	// that a store that is hardly used stays small.
	minJournalGrowth = 32 << 10
	maxJournalGrowth = 1 << 20

	// A checkpoint syncs every log that the journal covers, so it waits once more as long for each
	// so many logs. The stretch is bounded because a start after a crash holds the journal in memory.
	logsPerStretch = 128
	maxStretch     = 4
)

// errNoJournalRoom means that a frame was not journalled, and that no harm is done.
var errNoJournalRoom = errors.New("no room in the journal")

// The journal makes small appends of many logs durable with one sync. Frames go
// to its active file. A checkpoint retires that file, and reuses it only once
// the logs that it covers no longer need it.
type journal struct {
	fs       FS
	dir      string
	frameTag tag
	now      func() time.Time
	// checkpointAt is the size of a full file that covers few logs.
	checkpointAt int64

	// mu is held for the whole of a commit.
	mu        sync.Mutex
	active    *journalFile // nil after a failure, until the next checkpoint
	retired   []*journalFile
	nextFrame int64
	last      frame // the last one synced, without its data
	buf       []byte

	// These belong to whoever runs the checkpoint.
	spare    *journalFile
	nextFile int64
}

type journalFile struct {
	number int64
	covers map[LogID]bool // the logs that have entries in it
	file   File           // open only while active
	size   int64
	used   int64
}

func (j *journal) path(f *journalFile) string {
	return filepath.Join(j.dir, journalKind.name(f.number))
}

// appendLocked makes entries durable, and clears their data. It returns
// errNoJournalRoom if it could not write them, or another error if the sync failed.
func (j *journal) appendLocked(entries []journalEntry) error {
	active := j.active
	if active == nil || active.used >= 2*j.fullAtLocked() {
		return errNoJournalRoom
	}
	f := frame{number: j.nextFrame, entries: entries, previous: j.last.number, beforePrevious: j.last.previous, echo: j.last.entries}
	f.unix = unixCeiling(j.now())
	j.nextFrame++
	j.buf = f.encode(j.buf, j.frameTag)
	for i := range entries {
		active.covers[entries[i].log] = true
		entries[i].data = nil
	}
	if err := active.write(j.buf); err != nil {
		return fmt.Errorf("%w: %w", errNoJournalRoom, err)
	}
	if err := active.file.Sync(); err != nil {
		j.retireLocked()
		return err
	}
	f.echo = nil
	j.last = f
	return nil
}

func (f *journalFile) write(frame []byte) error {
	if _, err := f.file.WriteAt(frame, f.used); err != nil {
		return err
	}
	f.used += int64(len(frame))
	if f.used <= f.size {
		return nil
	}
	f.size = f.used
	if len(frame) <= maxJournalledBytes {
		// Growing ahead is only for speed, so a full disk may refuse it.
		n, _ := f.file.WriteAt(make([]byte, min(max(f.size, minJournalGrowth), maxJournalGrowth)), f.size)
		f.size += int64(n)
	}
	return nil
}

func (j *journal) wantsCheckpointLocked() bool {
	return j.active == nil || j.active.used >= j.fullAtLocked()
}

// fullAtLocked is the size of the active file that calls for a checkpoint. The file
// takes frames until it is twice that.
func (j *journal) fullAtLocked() int64 {
	return j.checkpointAt * min(1+int64(len(j.active.covers))/logsPerStretch, maxStretch)
}

// barrier waits for the commit in progress, and returns the next frame's number.
func (j *journal) barrier() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.nextFrame
}

// prepare returns a file that can become the active one.
func (j *journal) prepare() (*journalFile, error) {
	f := j.spare
	if f == nil {
		f = &journalFile{number: j.nextFile}
	}
	file, err := j.fs.Create(j.path(f))
	if err != nil {
		return nil, err
	}
	size, err := file.Size()
	if err == nil && j.spare == nil {
		err = j.fs.SyncDir(j.dir)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	j.spare, j.nextFile = nil, max(j.nextFile, f.number+1)
	return &journalFile{number: f.number, covers: map[LogID]bool{}, file: file, size: size}, nil
}

// switchTo retires the active file in favour of next, which may be nil. It
// returns the number of the first frame that is in no retired file.
func (j *journal) switchTo(next *journalFile) int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.retireLocked()
	j.active = next
	return j.nextFrame
}

func (j *journal) retireLocked() {
	if j.active == nil {
		return
	}
	_ = j.active.file.Close() // All that matters in it is synced.
	j.retired = append(j.retired, j.active)
	j.active = nil
}

// sortOut splits the journal's files into those that recovery would need and
// those that it would not, given that all logs but the unflushed ones were
// flushed after the switch to active.
func (j *journal) sortOut(active *journalFile, unflushed []LogID) (needed []int64, free []*journalFile) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if active != nil {
		needed = append(needed, active.number)
	}
	for _, f := range j.retired {
		switch {
		case f == active: // It has failed since.
		case slices.ContainsFunc(unflushed, func(id LogID) bool { return f.covers[id] }):
			needed = append(needed, f.number)
		default:
			free = append(free, f)
		}
	}
	return needed, free
}

// recycle takes files that the saved catalog no longer needs. It keeps one as
// the spare, if asked to, and removes the rest.
func (j *journal) recycle(free []*journalFile, keepSpare bool) error {
	j.mu.Lock()
	j.retired = slices.DeleteFunc(j.retired, func(f *journalFile) bool { return slices.Contains(free, f) })
	j.mu.Unlock()
	if j.spare != nil {
		free, j.spare = append(free, j.spare), nil
	}
	if keepSpare && len(free) > 0 {
		free, j.spare = free[1:], free[0]
	}
	var err error
	for _, f := range free {
		err = errors.Join(err, j.fs.RemoveAll(j.path(f)))
	}
	return err
}
