package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// NoPartition is the Partition of a RecordError for a record that was on its way to a topic.
	NoPartition = -1
	// maxReasonBytes keeps a reason that quotes its record from doubling a dead letter.
	maxReasonBytes = 1 << 10
)

// A RecordError is a SmartModule's own refusal of a record. It is an
// ErrTransformFailed.
type RecordError struct {
	Module string
	Topic  string
	// Partition and Offset say where the record is stored. With NoPartition, Offset
	// is its place in the input.
	Partition int
	Offset    int64
	Reason    string
	// Record is as it was before the chain's first step.
	Record Record
}

func (e *RecordError) Error() string {
	where := fmt.Sprintf("partition %d", e.Partition)
	if e.Partition == NoPartition {
		where = "the input"
	}
	return fmt.Sprintf("smartmodule %q failed at offset %d of %s: %s", e.Module, e.Offset, where, e.Reason)
}

func (e *RecordError) Unwrap() error { return ErrTransformFailed }

// DeadLetter returns the record with further headers, after its own: leat-error-topic,
// leat-error-partition (unless it has none), leat-error-offset, leat-error-step and
// leat-error-reason.
func (e *RecordError) DeadLetter() Record {
	letter := e.Record
	letter.Headers = slices.Clip(letter.Headers)
	add := func(name, value string) {
		letter.Headers = append(letter.Headers, Header{Key: "leat-error-" + name, Value: []byte(value)})
	}
	add("topic", e.Topic)
	if e.Partition != NoPartition {
		add("partition", strconv.Itoa(e.Partition))
	}
	add("offset", strconv.FormatInt(e.Offset, 10))
	add("step", e.Module)
	add("reason", strings.ToValidUTF8(e.Reason[:min(len(e.Reason), maxReasonBytes)], ""))
	return letter
}

// SkipErrors goes on after a record that a module refuses, where by default that ends the
// consumer. It first tells skipped, if that is not nil, on the loop's goroutine. A module
// that traps or passes a limit still ends the consumer.
func SkipErrors(skipped func(*RecordError)) ConsumerOption {
	return func(s *consumerSettings) { s.skips, s.onSkipped = true, skipped }
}

// DeadLetter is like SkipErrors, and may be given with it, but also writes each such record
// to another topic, as RecordError.DeadLetter has it. No position is stored past the
// record, or without a name no later record is yielded, until that is acknowledged.
func DeadLetter(topic string) ConsumerOption {
	return func(s *consumerSettings) {
		if s.skips, s.deadLetterTopic = true, topic; topic == "" {
			s.err = wire.Invalid.Errorf("the name of a dead-letter topic cannot be empty")
		}
	}
}

// A failure is a refused record at the end of a delivery.
type failure struct {
	RecordError
	letter *Receipt // once it is posted; belongs to the loop
}

func (c *Consumer) newFailure(partition int, f *leatv1.StepFailure) (*failure, error) {
	stored, _, err := batch.Cut(f.GetRecord())
	if err == nil {
		err = stored.Verify()
	}
	var record batch.Record
	if err == nil {
		if reader := stored.Reader(); !reader.Next(&record) {
			err = cmp.Or(reader.Err(), batch.ErrMalformed)
		}
	}
	if err != nil {
		return nil, wire.Corrupt.Errorf("partition %d sent a damaged record at offset %d: %v", partition, f.GetOffset(), err)
	}
	return &failure{RecordError: RecordError{
		Module: f.GetStep(), Topic: c.topic, Partition: partition, Offset: f.GetOffset(), Reason: f.GetReason(),
		Record: Record{
			Key: record.Key, Value: record.Value, Headers: record.Headers,
			Time: time.UnixMilli(record.Timestamp), Partition: partition, Offset: f.GetOffset(),
		},
	}}, nil
}

// passFailure deals with the failure that a used-up delivery ends in, if it has one.
func (c *Consumer) passFailure(ctx context.Context) error {
	f := c.cursor.failure
	if f == nil {
		return nil
	}
	if err := c.postDeadLetter(ctx, f); err != nil {
		return err
	}
	c.cursor.failure = nil
	if c.settings.onSkipped != nil {
		c.settings.onSkipped(&f.RecordError)
	}
	return nil
}
