package connector

import (
	"context"
	"errors"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
)

// refusals follows on-error for the records that a topic or a sink refuses.
type refusals struct {
	*Runner
	letters *client.Producer // nil without a dead-letter topic
}

func (r *Runner) openRefusals(ctx context.Context) (_ refusals, err error) {
	opened := refusals{Runner: r}
	if topic := r.config.OnError.DeadLetter; topic != "" {
		opened.letters, err = r.host.Client.DeadLetterProducer(ctx, r.config.Topic, topic)
	}
	return opened, err
}

// refuse returns nil if the connector may go past the record, once flushLetters has returned.
func (r refusals) refuse(ctx context.Context, by string, record client.Record, reason error) error {
	e := &client.RecordError{
		Module: by, Topic: r.config.Topic, Partition: record.Partition, Offset: record.Offset,
		Reason: r.config.Hide(reason).Error(), Record: record,
	}
	if r.config.OnError == (chains.OnError{}) {
		return stoppedBy(e)
	}
	if r.letters != nil {
		if err := r.letters.Send(ctx, e.DeadLetter()); err != nil {
			return fmt.Errorf("%v; its dead letter could not be written: %w", refusal(e), err)
		}
	}
	r.skipped(e)
	return nil
}

func stoppedBy(e *client.RecordError) error {
	return Lasting(fmt.Errorf("%w; to go past such records, set on-error to skip or dead-letter:TOPIC", refusal(e)))
}

// explainRefusal words a module's refusal like any other.
func (r *Runner) explainRefusal(err error) error {
	e, ok := errors.AsType[*client.RecordError](err)
	if !ok {
		return err
	} else if r.config.OnError == (chains.OnError{}) {
		return stoppedBy(e)
	}
	return Lasting(refusal(e))
}

func (r refusals) flushLetters(ctx context.Context) error {
	if r.letters == nil {
		return nil
	}
	return r.letters.Flush(ctx)
}

func (r refusals) closeLetters(ctx context.Context) error {
	if r.letters == nil {
		return nil
	}
	return r.letters.Close(ctx)
}

func refusal(e *client.RecordError) error {
	if e.Partition == client.NoPartition {
		return fmt.Errorf("%s refused the record at offset %d of this run's input: %s", e.Module, e.Offset, e.Reason)
	}
	return fmt.Errorf("%s refused the record at offset %d of partition %d: %s", e.Module, e.Offset, e.Partition, e.Reason)
}
