package client

import (
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// A ProducerOption configures a Producer.
type ProducerOption func(*Producer)

// Compress has each batch compressed, unless that would not make it smaller. The
// default is the topic's compression, and if it has one, no other is allowed.
func Compress(c Compression) ProducerOption {
	return func(p *Producer) { p.chosen = &c }
}

// BufferSize is how many bytes may await acknowledgement before Send blocks.
// The default is 8 MiB for each partition, up to 64 MiB. A larger record goes alone.
func BufferSize(bytes int) ProducerOption {
	return func(p *Producer) { p.bufferSize = bytes }
}

// KeepTrying has records wait for as long as their partition is out of reach, where by
// default they fail after the client's Timeout.
func KeepTrying() ProducerOption { return func(p *Producer) { p.patient = true } }

// ToPartition sends every record to one partition. Otherwise a key picks its
// partition as in Kafka, and records without one take turns.
func ToPartition(partition int) ProducerOption {
	return func(p *Producer) { p.partition = &partition }
}

// Linger has a batch wait this long for more records, unless it fills or is
// flushed. By default a batch waits only for the one before it.
func Linger(d time.Duration) ProducerOption {
	return func(p *Producer) { p.linger = d }
}

// BatchSize is the most bytes in a batch, before compression. The default is 512 KiB,
// and a higher limit makes batches no larger. A record that does not fit goes alone.
func BatchSize(bytes int) ProducerOption {
	return func(p *Producer) { p.batchSize = min(bytes, maxBatchSize) }
}

func (p *Producer) checkOptions(l layout) error {
	switch {
	case p.bufferSize < 1:
		return wire.Invalid.Errorf("the buffer size must be above zero, not %d", p.bufferSize)
	case p.batchSize < 1:
		return wire.Invalid.Errorf("the batch size must be above zero, not %d", p.batchSize)
	case p.linger < 0:
		return wire.Invalid.Errorf("the time to linger must be zero or more, not %s", p.linger)
	case p.chosen != nil && *p.chosen > Zstd:
		return wire.Invalid.Errorf("unknown %s", *p.chosen)
	case p.partition != nil:
		return l.checkPartition(*p.partition)
	}
	return nil
}
