package client

import (
	"strings"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const defaultHandOver = 30 * time.Second

// memberSettings are those of a consumer with a name.
type memberSettings struct {
	name         string
	group        bool
	forTask      bool
	manual       bool
	handOver     time.Duration
	onAssigned   func(partitions []int)
	onRevoked    func(partitions []int)
	beforeCommit func() error
}

// Named stores the consumer's position in the cluster, under a name. A new name starts
// at the beginning unless told otherwise, and a stored position beats the start option.
// The consumer takes over from a running one of that name, which fails with ErrConsumerFenced.
func Named(name string) ConsumerOption { return named(name, false) }

// Group is like Named, but the running consumers of that name share the partitions.
func Group(name string) ConsumerOption { return named(name, true) }

func named(name string, group bool) ConsumerOption {
	return func(s *consumerSettings) {
		if name == "" {
			s.err = wire.Invalid.Errorf("a consumer's or a group's name cannot be empty")
		} else if s.name != "" && (s.name != name || s.group != group) {
			s.err = wire.Invalid.Errorf("a consumer has one name or one group, so give only one of them")
		}
		s.name, s.group = name, group
	}
}

// ManualCommit has no position stored but the start, and those of Commit.
func ManualCommit() ConsumerOption {
	return func(s *consumerSettings) { s.manual = true }
}

// OnAssigned has Records call assigned, on the loop's goroutine, with the partitions
// that the consumer has gained, before it yields any of their records.
func OnAssigned(assigned func(partitions []int)) ConsumerOption {
	return func(s *consumerSettings) { s.onAssigned = assigned }
}

// OnRevoked has Records call revoked, on the loop's goroutine, with the partitions that
// will yield no more records. Close calls it if no loop is running. Commit works inside
// it, unless the partitions have been taken away already.
func OnRevoked(revoked func(partitions []int)) ConsumerOption {
	return func(s *consumerSettings) { s.onRevoked = revoked }
}

// BeforeCommit has no record count as finished until flush has returned nil after it. It
// is for output that is buffered. Records calls it on the loop's goroutine, and Commit on
// its caller's. Its error ends the consumer. Without a name it is never called.
func BeforeCommit(flush func() error) ConsumerOption {
	return func(s *consumerSettings) { s.beforeCommit = flush }
}

// HandOverWithin is how long a partition that is to move waits for a loop that is busy.
// It then moves, and its unfinished record is delivered again. The default is 30
// seconds, and the cluster allows a minute.
func HandOverWithin(d time.Duration) ConsumerOption {
	return func(s *consumerSettings) {
		if s.handOver = d; d <= 0 || d > time.Minute {
			s.err = wire.Invalid.Errorf("the time to hand over must be above zero and a minute at most, not %s", d)
		}
	}
}

func (s *consumerSettings) checkMember() error {
	switch {
	case strings.Contains(s.name, wire.TaskSeparator) && !s.forTask:
		return wire.Invalid.Errorf("consumer %.300q is not a valid name: only a connector's has %q", s.name, wire.TaskSeparator)
	case s.name == "" && (s.manual || s.onAssigned != nil || s.onRevoked != nil):
		return wire.Invalid.Errorf("ManualCommit, OnAssigned and OnRevoked need a consumer that is Named or in a Group")
	case s.name != "" && s.bookmarks:
		return wire.Invalid.Errorf("a consumer that is Named or in a Group commits its position, and has no bookmarks")
	case s.group && s.partitions != nil:
		return wire.Invalid.Errorf("a group shares all partitions, so its members cannot choose them; use a named consumer")
	}
	return nil
}
