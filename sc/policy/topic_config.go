package policy

import (
	"cmp"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// The bounds of a topic's settings.
const (
	// MaxPartitions lets a topic be created or deleted in one raft entry.
	MaxPartitions     = 10_000
	MinSegmentBytes   = 1024
	MinPartitionBytes = 2 * MinSegmentBytes
	MaxRecordBytes    = 64 << 20
	// maxMillis is the most that a time.Duration holds.
	maxMillis = math.MaxInt64 / int64(time.Millisecond)
)

const (
	defaultReplicas     = 3 // where there are that many SPUs
	defaultSegmentBytes = 1 << 30
	defaultRecordBytes  = 32 << 20
	defaultTombstoneMs  = int64(24 * time.Hour / time.Millisecond)
	// segmentsPerLimit keeps a partition near its size limit, as whole segments are removed.
	segmentsPerLimit = 8
)

var compressions = []string{"", "none", "gzip", "snappy", "lz4", "zstd"}

func withDefaults(asked *leatv1.TopicConfig, spus int) *leatv1.TopicConfig {
	c := &leatv1.TopicConfig{
		Partitions:     1,
		Replicas:       1,
		Durability:     leatv1.Durability_DURABILITY_SYNC,
		SegmentBytes:   segmentBytesFor(asked.GetMaxPartitionBytes()),
		MaxRecordBytes: defaultRecordBytes,
	}
	if spus >= defaultReplicas {
		c.Replicas = defaultReplicas
	}
	if asked.GetCompact() {
		c.TombstoneMs = defaultTombstoneMs
	}
	proto.Merge(c, asked) // all that is not zero
	c.MinInSync = cmp.Or(c.MinInSync, c.Replicas/2+1)
	return c
}

// segmentBytesFor returns the default segment size under a partition's size limit.
func segmentBytesFor(limit int64) int64 {
	if limit == 0 {
		return defaultSegmentBytes
	}
	return min(max(limit/segmentsPerLimit, MinSegmentBytes), defaultSegmentBytes)
}

func cannotHave(topic, rule string, args ...any) error {
	return wire.Invalid.Errorf("topic %q cannot have "+rule, append([]any{topic}, args...)...)
}

func checkConfig(topic string, c *leatv1.TopicConfig) error {
	_, knownDurability := leatv1.Durability_name[int32(c.GetDurability())]
	switch {
	case c.GetPartitions() < 1 || c.GetPartitions() > MaxPartitions:
		return cannotHave(topic, "%d partitions: use 1 to %d", c.GetPartitions(), MaxPartitions)
	case c.GetReplicas() < 1:
		return cannotHave(topic, "%d replicas: use at least 1", c.GetReplicas())
	case c.GetMinInSync() < 1 || c.GetMinInSync() > c.GetReplicas():
		return cannotHave(topic, "a min-in-sync of %d: use at least 1 and no more than its replicas (%d)", c.GetMinInSync(), c.GetReplicas())
	case !knownDurability:
		return cannotHave(topic, "durability %d: use sync or buffered", c.GetDurability())
	case c.GetSegmentBytes() < MinSegmentBytes:
		return cannotHave(topic, "segments of %d bytes: use at least %d", c.GetSegmentBytes(), MinSegmentBytes)
	case c.GetMaxRecordBytes() < 1 || c.GetMaxRecordBytes() > MaxRecordBytes:
		return cannotHave(topic, "records of up to %d bytes: use 1 byte to %d MiB", c.GetMaxRecordBytes(), MaxRecordBytes>>20)
	case !slices.Contains(compressions, c.GetCompression()):
		return cannotHave(topic, "compression %s: use none, gzip, snappy, lz4 or zstd", quote(c.GetCompression()))
	}
	return checkRemoval(topic, c)
}

// checkRemoval checks the settings by which records are removed.
func checkRemoval(topic string, c *leatv1.TopicConfig) error {
	switch limit := c.GetMaxPartitionBytes(); {
	case c.GetRetentionMs() < 0 || c.GetRetentionMs() > maxMillis:
		return cannotHave(topic, "a retention-time of %d ms: use 1 ms to 292 years", c.GetRetentionMs())
	case c.GetTombstoneMs() < 0 || c.GetTombstoneMs() > maxMillis:
		return cannotHave(topic, "a tombstone-time of %d ms: use 1 ms to 292 years", c.GetTombstoneMs())
	case c.GetTombstoneMs() > 0 && !c.GetCompact():
		return cannotHave(topic, "a tombstone-time unless it is compacted: turn compaction on, or leave the time out")
	case limit != 0 && limit < MinPartitionBytes:
		return cannotHave(topic, "a max-partition-size of %d bytes: use at least %d", limit, MinPartitionBytes)
	case limit != 0 && limit < c.GetSegmentBytes():
		return cannotHave(topic, "segments of %d bytes in partitions of up to %d: lower the segment-size, or leave it out", c.GetSegmentBytes(), limit)
	}
	return nil
}
