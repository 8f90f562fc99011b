package records

import (
	"context"
	"errors"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxNamed is how many partitions an error lists for each outcome.
const maxNamed = 12

// wait completes the reply. An error says what is stored and what is not.
func (s *submission) wait(ctx context.Context) error {
	if len(s.receipts) == 0 {
		return nil
	}
	first := s.receipts[0].Partition
	next := make([]int64, s.receipts[len(s.receipts)-1].Partition-first+1)
	var stored, refused, unknown []int
	var cause error
	for _, receipt := range s.receipts {
		offset, err := receipt.Wait(ctx)
		next[receipt.Partition-first] = offset
		switch {
		case err == nil:
			stored = append(stored, receipt.Partition)
			continue
		case errors.Is(err, client.ErrOutcomeUnknown):
			unknown = append(unknown, receipt.Partition)
		default:
			refused = append(refused, receipt.Partition)
		}
		s.noteFailure(receipt.Partition, err)
		if cause == nil || isMisnumbered(reasonOf(err)) {
			cause = err
		}
	}
	s.reply.Offsets = make([]int64, len(s.reply.GetPartitions()))
	for i, partition := range s.reply.GetPartitions() {
		offset := &next[int(partition)-first]
		if s.reply.Offsets[i] = *offset; *offset >= 0 {
			*offset++
		}
	}
	if cause == nil {
		return nil
	}
	reason := reasonOf(cause)
	if len(stored)+len(unknown) == 0 {
		return nothingStored(reason.Errorf("%v", cause))
	} else if !isMisnumbered(reason) {
		reason = wire.OutcomeUnknown // any other would say that nothing was done
	}
	return reason.Errorf("of this request's records, %s are stored, %s are not, and %s may be: %v", s.describe(stored), s.describe(refused), s.describe(unknown), cause)
}

// isMisnumbered reports whether no retry under the same ID and sequence can succeed.
func isMisnumbered(reason wire.Reason) bool {
	return reason == wire.UnknownProducer || reason == wire.SequenceGap
}

func reasonOf(err error) wire.Reason {
	reason := wire.Unavailable
	switch {
	case errors.Is(err, wire.UnknownProducer):
		return wire.UnknownProducer
	case errors.Is(err, wire.SequenceGap):
		return wire.SequenceGap
	}
	errors.As(err, &reason)
	return reason
}

// noteFailure has the partitions that failed for one reason share the first one's message.
func (s *submission) noteFailure(partition int, err error) {
	reason, maybeStored := service.ProblemOf(reasonOf(err)).Reason, errors.Is(err, client.ErrOutcomeUnknown)
	for _, f := range s.reply.GetFailures() {
		if f.GetReason() == reason && f.GetMaybeStored() == maybeStored {
			f.Partitions = append(f.Partitions, int32(partition))
			return
		}
	}
	s.reply.Failures = append(s.reply.Failures, &leatv1.SendFailure{Partitions: []int32{int32(partition)}, MaybeStored: maybeStored, Reason: reason, Message: shortened(err)})
}

// describe counts the records for some partitions.
func (s *submission) describe(partitions []int) string {
	among, count := map[int32]bool{}, 0
	for _, partition := range partitions {
		among[int32(partition)] = true
	}
	for _, partition := range s.reply.GetPartitions() {
		if among[partition] {
			count++
		}
	}
	switch {
	case count == 0:
		return "0"
	case len(partitions) > maxNamed:
		return fmt.Sprintf("%d (for %d partitions)", count, len(partitions))
	}
	return fmt.Sprintf("%d (for partitions %v)", count, partitions)
}
