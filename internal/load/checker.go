package load

import (
	"bytes"
	"errors"
	"fmt"
)

// What a Checker can find.
var (
	ErrAltered    = errors.New("a record is not one that was sent")
	ErrDuplicated = errors.New("a record came twice")
	ErrMissing    = errors.New("a record is lost or out of order")
)

// A Checker compares what is read with a Manifest, byte for byte.
type Checker struct {
	manifest *Manifest
	next     []int64 // the number due in each lane
}

// Checker returns a checker that has seen nothing yet.
func (m *Manifest) Checker() *Checker {
	next := make([]int64, m.lanes)
	for lane := range next {
		next[lane] = int64(lane)
	}
	return &Checker{manifest: m, next: next}
}

// Check takes the next value read.
func (c *Checker) Check(value []byte) error {
	records := c.manifest.records
	if len(value) != records.size() {
		return fmt.Errorf("%w: it has %d bytes, not %d", ErrAltered, len(value), records.size())
	}
	n, ok := parseNumber(value)
	if !ok || !bytes.Equal(value[numberSize:], records.body(n)) {
		return fmt.Errorf("%w: it begins %.24q", ErrAltered, value)
	}
	due := &c.next[n%c.manifest.lanes]
	switch {
	case n < *due:
		return fmt.Errorf("%w: number %d", ErrDuplicated, n)
	case n > *due:
		return fmt.Errorf("%w: number %d came when %d was due", ErrMissing, n, *due)
	}
	*due += c.manifest.lanes
	return nil
}

// Finish checks that every lane has ended where it should.
func (c *Checker) Finish() error {
	for _, due := range c.next {
		if c.manifest.has(due) {
			return fmt.Errorf("%w: number %d never came", ErrMissing, due)
		}
		if last := due - c.manifest.lanes; last >= 0 && !c.manifest.has(last) {
			return fmt.Errorf("%w: number %d", ErrAltered, last)
		}
	}
	return nil
}
