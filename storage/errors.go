package storage

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"syscall"
	"time"
)

// These errors come wrapped with details; test for them with [errors.Is].
var (
	// ErrCorrupt means that synced data is damaged or missing.
	ErrCorrupt = errors.New("stored data is damaged")
	// ErrJournalLoss is the ErrCorrupt that [Options.AcceptJournalLoss] gets past.
	ErrJournalLoss = fmt.Errorf("%w", ErrCorrupt)
	// ErrDiskFull means that a write was refused for lack of room. Writes
	// resume by themselves once there is some.
	ErrDiskFull = errors.New("disk is full")
	// ErrOffline means that a sync failed, so nobody knows what the disk holds
	// above the log's synced end. The log takes no writes until a restart.
	ErrOffline = errors.New("log is offline")
	// ErrClosed means that the store was closed or the log removed.
	ErrClosed = errors.New("log is closed")
	// ErrOutOfRange means that an offset does not fit the log's range.
	ErrOutOfRange = errors.New("offset is out of range")
	// ErrWrongBatch means that a repair was not given the first lost batch.
	ErrWrongBatch = errors.New("not the batch that was lost")
	// ErrOvertaken means that two logs' batches cannot be joined, because one has
	// dropped tombstones whose values the other may still have.
	ErrOvertaken = errors.New("overtaken by compaction")
	// ErrStaleEpoch means that the log already has a later leader epoch.
	ErrStaleEpoch = errors.New("leader epoch is stale")
	// ErrSequenceGap means that a batch is neither its producer's next one nor
	// one of its latest.
	ErrSequenceGap = errors.New("batch is out of sequence")
	// ErrUnknownProducer means that the log does not remember a producer, and
	// so cannot tell whether its batch is a duplicate.
	ErrUnknownProducer = errors.New("producer is unknown")
	// ErrProducerFenced means that a producer's ID is in use with a later epoch.
	ErrProducerFenced = errors.New("producer is fenced")
)

// A CorruptError is an [ErrCorrupt] that names the offsets that cannot be read.
type CorruptError struct {
	Path  string // of the segment file
	Lost  Span
	Cause error
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("%v: offsets %d to %d in %s: %v; reading can go on from offset %d", ErrCorrupt, e.Lost.Base, e.Lost.End-1, e.Path, e.Cause, e.Lost.End)
}

// Unwrap returns [ErrCorrupt].
func (e *CorruptError) Unwrap() error { return ErrCorrupt }

// markDiskFull makes the operating system's words for a full disk an ErrDiskFull.
func markDiskFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	return err
}

const warningInterval = time.Minute

// A warner logs each kind of warning at a bounded rate, since a full or failing
// disk repeats itself with every append.
type warner struct {
	logger *slog.Logger
	now    func() time.Time

	mu   sync.Mutex
	last map[string]time.Time
}

func (w *warner) warn(message string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if last, ok := w.last[message]; !ok || w.now().Sub(last) >= warningInterval {
		w.last[message] = w.now()
		w.logger.Warn(message, "error", err)
	}
}
