package spu

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage"
)

// errorf returns an error that names the partition.
func (p *partition) errorf(reason wire.Reason, format string, args ...any) error {
	return reason.Errorf("partition %d of topic %q: %s", p.index, p.topic.GetName(), fmt.Sprintf(format, args...))
}

// explain gives an error of storage or batch the reason that clients know it by.
func (p *partition) explain(err error) error {
	if err == nil {
		return nil
	}
	return p.errorf(reasonFor(err), "%v", err)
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
	case errors.Is(err, batch.ErrMalformed):
		return wire.MalformedBatch
	default:
		return wire.Unavailable // such as no file descriptor to be had
	}
}
