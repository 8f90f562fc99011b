package replica

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage"
)

func (r *Replica) logger() *slog.Logger {
	return r.set.cfg.Logger.With("topic", r.Topic().GetName(), "partition", r.id.Partition)
}

// Errorf returns an error that names the partition.
func (r *Replica) Errorf(reason wire.Reason, format string, args ...any) error {
	return reason.Errorf("partition %d of topic %q: %s", r.id.Partition, r.Topic().GetName(), fmt.Sprintf(format, args...))
}

// Explain gives an error of storage or batch the reason that clients know it by.
func (r *Replica) Explain(err error) error {
	if err == nil {
		return nil
	}
	return r.Errorf(reasonFor(err), "%v", err)
}

func reasonFor(err error) wire.Reason {
	switch {
	case errors.Is(err, storage.ErrCorrupt), errors.Is(err, syscall.EIO):
		return wire.Corrupt
	case errors.Is(err, storage.ErrOffline), errors.Is(err, storage.ErrClosed):
		return wire.Unavailable
	case errors.Is(err, storage.ErrDiskFull):
		return wire.DiskFull
	case errors.Is(err, storage.ErrOutOfRange):
		return wire.OffsetOutOfRange
	case errors.Is(err, storage.ErrSequenceGap):
		return wire.SequenceGap
	case errors.Is(err, storage.ErrUnknownProducer):
		return wire.UnknownProducer
	case errors.Is(err, storage.ErrProducerFenced):
		return wire.ProducerFenced
	case errors.Is(err, batch.ErrTooLarge):
		return wire.TooLarge
	case errors.Is(err, batch.ErrKeyless):
		return wire.Invalid
	case errors.Is(err, wire.Nonconforming):
		return wire.Nonconforming
	case errors.Is(err, batch.ErrMalformed):
		return wire.MalformedBatch
	default:
		return wire.Unavailable // such as no file descriptor to be had
	}
}
