package storage

import (
	"fmt"
	"sync"
)

const (
	maxDefaultReserve = 256 << 20
	// spaceCheckBytes is how much is appended between two looks at the disk.
	spaceCheckBytes = 4 << 20
)

// Space is the bytes of a store's disk. Appends fail once Free is below Reserve.
type Space struct{ Free, Total, Reserve int64 }

// Space asks the file system, and waits for no append.
func (s *Store) Space() (Space, error) {
	free, total, err := s.opts.FS.Space(s.dir)
	return Space{Free: free, Total: total, Reserve: s.space.reserveOf(total)}, err
}

// A spaceGuard stops appends while some of the disk is still free.
type spaceGuard struct {
	fs      FS
	dir     string
	reserve int64 // see Options.ReserveBytes

	mu        sync.Mutex
	allowance int64 // what may be appended before the next look
}

// take returns ErrDiskFull unless there is room for size more bytes.
func (g *spaceGuard) take(size int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if size <= g.allowance {
		g.allowance -= size
		return nil
	}
	free, total, err := g.fs.Space(g.dir)
	if err != nil {
		return err
	}
	reserve := g.reserveOf(total)
	// Some network file systems report no size at all.
	if total > 0 && free-size < reserve {
		return fmt.Errorf("%w: %s has %d bytes free, and %d are kept in reserve", ErrDiskFull, g.dir, free, reserve)
	}
	// Journalled bytes are written twice, and padded.
	g.allowance = min((free-size-reserve)/4, spaceCheckBytes)
	return nil
}

// borrow is take for compaction, which may use half of the reserve, as it makes room.
func (g *spaceGuard) borrow(size int64) error {
	free, total, err := g.fs.Space(g.dir)
	if err == nil && total > 0 && free-size < g.reserveOf(total)/2 {
		return fmt.Errorf("%w: %s has %d bytes free, too few to compact a segment", ErrDiskFull, g.dir, free)
	}
	return err
}

func (g *spaceGuard) reserveOf(total int64) int64 {
	if g.reserve == 0 {
		return min(maxDefaultReserve, total/20)
	}
	return max(g.reserve, 0)
}

// expectMore has a large segment's disk allocated a step ahead of a write, so what
// may go unused is small beside what is stored.
func (l *Log) expectMore(file File, from, to int64) {
	const step, large = 8 << 20, 64 << 20
	if next := to / step * step; next > from && next >= large && l.store.space.take(step) == nil {
		file.Expect(next, step)
	}
}
