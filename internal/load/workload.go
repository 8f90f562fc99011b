package load

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"
)

// A Workload says what to write. It ends after Count records or after Duration,
// whichever comes first; either may be zero, but not both.
type Workload struct {
	Seed       uint64
	RecordSize int
	Count      int64
	Duration   time.Duration

	// Producers is how many write at once. Zero means one.
	Producers int
	// Keys is how many keys each producer cycles through. Zero means no keys,
	// which suits only one partition: order is checked by producer and key.
	Keys int
	// InFlight has a producer wait for acknowledgement each time that it has
	// sent so many records. Zero leaves the bound to the producer.
	InFlight int
	// Text, if set, is what values are cut from, in place of letters. It is repeated to fill 1 MiB.
	Text []byte
}

// Validate says what is wrong with the workload, if anything.
func (w Workload) Validate() error {
	switch {
	case w.RecordSize < MinRecordSize:
		return fmt.Errorf("a record needs at least %d bytes, not %d", MinRecordSize, w.RecordSize)
	case min(w.Count, int64(w.Duration), int64(w.Producers), int64(w.Keys), int64(w.InFlight)) < 0:
		return errors.New("a count or a duration cannot be negative")
	case w.Count == 0 && w.Duration == 0:
		return errors.New("a run needs a count or a duration above zero")
	}
	return nil
}

// A deadline tells a loop when its workload is over, at less cost than a look
// at the clock.
type deadline struct {
	count   int64
	expired atomic.Bool
}

// startDeadline begins the workload's duration. Call stop when done.
func (w Workload) startDeadline() (d *deadline, stop func() bool) {
	d = &deadline{count: math.MaxInt64}
	if w.Count > 0 {
		d.count = w.Count
	}
	return d, time.AfterFunc(w.Duration, func() { d.expired.Store(w.Duration > 0) }).Stop
}

// allows reports whether record n is still to be sent. The first always is.
func (d *deadline) allows(n int64) bool { return n == 0 || n < d.count && !d.expired.Load() }
