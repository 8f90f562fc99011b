package batch

// A rising producer numbers its requests, not its records, and has one counter for all
// partitions. So a log sees only some of its sequences, and asks only that they rise.
// Each batch has a digest of its request, which tells a retry from a reused sequence.
//
// The ID of such a producer begins with the bits 10. It has 46 bits of its own, and then
// the upper half of the digest. The lower half takes the place of the epoch.
const (
	risingMark = -1 << 63
	ownBits    = 1<<62 - 1<<16
)

// Rising returns the Producer of a batch of a rising producer, whose ID is random.
func Rising(id int64, sequence int32, digest uint32) Producer {
	return Producer{ID: risingMark | id&ownBits | int64(digest>>16), Epoch: int16(digest), Sequence: sequence}
}

// IsRising reports whether an ID is that of a rising producer.
func IsRising(id int64) bool { return id>>62 == risingMark>>62 }

// ProducerKey is the same for all of a producer's batches.
func (b Batch) ProducerKey() int64 {
	if id := b.ProducerID(); IsRising(id) {
		return id & (risingMark | ownBits)
	}
	return b.ProducerID()
}

// Digest is that of a rising producer's request, and zero for any other producer.
func (b Batch) Digest() uint32 {
	if !IsRising(b.ProducerID()) {
		return 0
	}
	return uint32(b.ProducerID())<<16 | uint32(uint16(b.ProducerEpoch()))
}
