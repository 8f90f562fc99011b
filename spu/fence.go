package spu

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A fence keeps out the batches of tasks' assignments that are over. It goes by the
// metadata and not by the logs, so it holds in every partition, and for every later leader.
type fence struct {
	known atomic.Pointer[leatv1.Generations]
	// passing is held for reading from a batch's check to its append.
	passing sync.RWMutex
}

// admit calls write if a generation may write, or else says why not. Zero is no task's.
func (f *fence) admit(generation uint64, write func()) error {
	if generation != 0 {
		f.passing.RLock()
		defer f.passing.RUnlock()
		if err := f.checkKnown(generation); err != nil {
			return err
		}
		if _, live := slices.BinarySearch(f.known.Load().GetLive(), generation); !live {
			return wire.ProducerFenced.Errorf("this run of the task may no longer write: it has been moved, restarted or deleted")
		}
	}
	write()
	return nil
}

// settle returns nil once no batch from before a generation's assignment can be appended.
func (f *fence) settle(generation uint64) error {
	if generation == 0 {
		return nil
	}
	f.passing.Lock()
	defer f.passing.Unlock()
	return f.checkKnown(generation)
}

func (f *fence) checkKnown(generation uint64) error {
	if generation > f.known.Load().GetLatest() {
		return wire.Unavailable.Errorf("the node has yet to learn of the task's assignment")
	}
	return nil
}
