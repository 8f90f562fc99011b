package replica

import (
	"errors"
	"slices"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

// A scrubber is a pass over every log that has other replicas to be mended from.
// Nobody reads a follower, so its damage would else be found when it is needed.
type scrubber struct {
	left []*Replica
	// from and below are what is left of the first one, if it has been begun.
	from, below int64
	buf         []byte
}

// Scrub verifies about maxBytes more of what is stored, and has any damage mended.
// It reports false at the end of a pass, and the next call begins another.
func (s *Set) Scrub(maxBytes int) (more bool) {
	sc := &s.scrubber
	if len(sc.left) == 0 {
		sc.left = slices.DeleteFunc(s.all(), func(r *Replica) bool { return r.Topic().GetConfig().GetReplicas() < 2 })
	}
	for len(sc.left) > 0 && maxBytes > 0 {
		if log := sc.left[0].Log(); log != nil {
			maxBytes -= sc.read(log, maxBytes)
		}
		if sc.from >= sc.below {
			sc.left = sc.left[1:]
		}
	}
	if len(sc.left) == 0 {
		*sc = scrubber{}
	}
	return len(sc.left) > 0
}

func (sc *scrubber) read(log *storage.Log, maxBytes int) (bytes int) {
	ends := log.Offsets()
	if sc.from >= sc.below {
		sc.from, sc.below = ends.Start, ends.Synced
	}
	sc.from = max(sc.from, ends.Start)
	data, err := log.Read(sc.from, sc.below, maxBytes, func(size int) []byte {
		sc.buf = slices.Grow(sc.buf[:0], size)
		return sc.buf
	})
	if damage, ok := errors.AsType[*storage.CorruptError](err); ok {
		sc.from = max(damage.Lost.End, sc.from+1)
		sc.left[0].settle()
		return maxBytes
	}
	if sc.from = batch.End(data); len(data) == 0 {
		sc.from = sc.below // the log is empty, or has been cut or closed
	}
	return len(data)
}
