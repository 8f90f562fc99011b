package policy

import (
	"cmp"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// The bounds of a topic's settings.
const (
	// MaxPartitions lets a topic be created or deleted in one raft entry.
	MaxPartitions   = 10_000
	MinSegmentBytes = 1024
	MaxRecordBytes  = 64 << 20
)

const (
	defaultReplicas     = 3 // where there are that many SPUs
	defaultSegmentBytes = 1 << 30
	defaultRecordBytes  = 32 << 20
)

func withDefaults(asked *leatv1.TopicConfig, spus int) *leatv1.TopicConfig {
	replicas := asked.GetReplicas()
	if replicas == 0 && spus >= defaultReplicas {
		replicas = defaultReplicas
	}
	return &leatv1.TopicConfig{
		Partitions:     cmp.Or(asked.GetPartitions(), 1),
		Replicas:       cmp.Or(replicas, 1),
		MinInSync:      cmp.Or(asked.GetMinInSync(), replicas/2+1),
		Durability:     cmp.Or(asked.GetDurability(), leatv1.Durability_DURABILITY_SYNC),
		SegmentBytes:   cmp.Or(asked.GetSegmentBytes(), defaultSegmentBytes),
		MaxRecordBytes: cmp.Or(asked.GetMaxRecordBytes(), defaultRecordBytes),
	}
}

func checkConfig(topic string, c *leatv1.TopicConfig, spus int) error {
	refuse := func(rule string, args ...any) error {
		return wire.Invalid.Errorf("topic %q cannot have "+rule, append([]any{topic}, args...)...)
	}
	_, knownDurability := leatv1.Durability_name[int32(c.GetDurability())]
	switch {
	case c.GetPartitions() < 1 || c.GetPartitions() > MaxPartitions:
		return refuse("%d partitions: use 1 to %d", c.GetPartitions(), MaxPartitions)
	case !knownDurability:
		return refuse("durability %d: use sync or buffered", c.GetDurability())
	case c.GetSegmentBytes() < MinSegmentBytes:
		return refuse("segments of %d bytes: use at least %d", c.GetSegmentBytes(), MinSegmentBytes)
	case c.GetMaxRecordBytes() < 1 || c.GetMaxRecordBytes() > MaxRecordBytes:
		return refuse("records of up to %d bytes: use 1 byte to %d MiB", c.GetMaxRecordBytes(), MaxRecordBytes>>20)
	case spus == 0:
		return wire.Unavailable.Errorf("topic %q cannot be created until an SPU has registered", topic)
	case c.GetReplicas() < 1 || int(c.GetReplicas()) > spus:
		return refuse("%d replicas: use at least 1 and no more than there are SPUs (%d) to take them", c.GetReplicas(), spus)
	case c.GetMinInSync() < 1 || c.GetMinInSync() > c.GetReplicas():
		return refuse("a min-in-sync of %d: use at least 1 and no more than its replicas (%d)", c.GetMinInSync(), c.GetReplicas())
	}
	return nil
}
