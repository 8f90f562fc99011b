package client

import (
	"math"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A TopicOption is a setting of a topic that is being created or altered.
type TopicOption func(*topicSettings) error

type topicSettings struct {
	config     *leatv1.TopicConfig
	fields     []string // of config, that have been set
	placements []*leatv1.Placement
}

func settingsOf(options []TopicOption) (*topicSettings, error) {
	s := &topicSettings{config: &leatv1.TopicConfig{}}
	for _, option := range options {
		if err := option(s); err != nil {
			return s, err
		}
	}
	return s, nil
}

// setting is the option that sets one field.
func setting(field string, set func(*leatv1.TopicConfig) error) TopicOption {
	return func(s *topicSettings) error {
		s.fields = append(s.fields, field)
		return set(s.config)
	}
}

// Partitions is how many logs the topic is spread over. The default is one.
func Partitions(n int) TopicOption {
	return setting("partitions", func(c *leatv1.TopicConfig) error { return setCount(&c.Partitions, "partitions", n) })
}

// Replicas is how many nodes keep each partition. AlterTopic can only raise it, and
// leaves MinInSync as it was.
func Replicas(n int) TopicOption {
	return setting("replicas", func(c *leatv1.TopicConfig) error { return setCount(&c.Replicas, "replicas", n) })
}

// ReplicaAssignment names the nodes of each of a new topic's partitions, with the
// preferred leader first. The numbers of partitions and replicas follow from it.
func ReplicaAssignment(nodes [][]int) TopicOption {
	return func(s *topicSettings) error {
		s.placements = nil
		for _, ids := range nodes {
			replicas, err := narrowAll("node", ids)
			if err != nil {
				return err
			}
			s.placements = append(s.placements, &leatv1.Placement{Replicas: replicas})
		}
		return checkPositive("the number of assigned partitions", int64(len(nodes)))
	}
}

// MinInSync is the fewest replicas that must have a record before it is
// acknowledged. The default is a majority.
func MinInSync(n int) TopicOption {
	return setting("min_in_sync", func(c *leatv1.TopicConfig) error { return setCount(&c.MinInSync, "min-in-sync", n) })
}

// Buffered has records acknowledged once written, before they are synced. A
// power cut can then lose the last ones, though never one that a consumer saw.
func Buffered() TopicOption { return durability(leatv1.Durability_DURABILITY_BUFFERED) }

// Synced has records acknowledged once they are on disk. It is the default.
func Synced() TopicOption { return durability(leatv1.Durability_DURABILITY_SYNC) }

func durability(d leatv1.Durability) TopicOption {
	return setting("durability", func(c *leatv1.TopicConfig) error { c.Durability = d; return nil })
}

// SegmentSize is the size in bytes at which a partition begins a new file. The
// default is 1 GiB, or an eighth of MaxPartitionSize if that is less.
func SegmentSize(bytes int64) TopicOption {
	return setting("segment_bytes", func(c *leatv1.TopicConfig) error { return setSize(&c.SegmentBytes, "segment-size", bytes) })
}

// MaxRecordSize limits a record's key, value and headers together. The default
// is 32 MiB, and the most is 64 MiB.
func MaxRecordSize(bytes int64) TopicOption {
	return setting("max_record_bytes", func(c *leatv1.TopicConfig) error { return setSize(&c.MaxRecordBytes, "max-record-size", bytes) })
}

// RetentionTime has records removed once they are this old. Zero, the default,
// keeps them.
func RetentionTime(d time.Duration) TopicOption {
	return setting("retention_ms", func(c *leatv1.TopicConfig) error {
		if d == 0 {
			c.RetentionMs = 0
			return nil
		}
		return setMillis(&c.RetentionMs, "retention-time", d)
	})
}

// MaxPartitionSize has a partition's oldest records removed when it is larger than
// this. Zero, the default, keeps them.
func MaxPartitionSize(bytes int64) TopicOption {
	return setting("max_partition_bytes", func(c *leatv1.TopicConfig) error { c.MaxPartitionBytes = bytes; return nil })
}

// Compact has a record removed once a later one has its key. The topic then
// refuses records without a key, and new partitions.
func Compact() TopicOption {
	return setting("compact", func(c *leatv1.TopicConfig) error { c.Compact = true; return nil })
}

// NoCompaction has every record of a key kept from now on. It is the default.
func NoCompaction() TopicOption {
	return setting("compact", func(c *leatv1.TopicConfig) error { c.Compact = false; return nil })
}

// TombstoneTime is how long a compacted topic keeps a key's deletion, and so how
// far behind its readers may fall. The default is 24 hours.
func TombstoneTime(d time.Duration) TopicOption {
	return setting("tombstone_ms", func(c *leatv1.TopicConfig) error { return setMillis(&c.TombstoneMs, "tombstone-time", d) })
}

// TopicCompression is what the topic's producers use. They may ask for no other.
func TopicCompression(compression Compression) TopicOption {
	return setting("compression", func(c *leatv1.TopicConfig) error { c.Compression = compression.String(); return nil })
}

// AnyCompression lets each producer choose its compression. It is the default.
func AnyCompression() TopicOption {
	return setting("compression", func(c *leatv1.TopicConfig) error { c.Compression = ""; return nil })
}

// BindSchema has the topic refuse a value unless it is null, or Confluent-framed Avro that
// conforms to a live version of this subject, which must exist. "", the default, takes any.
func BindSchema(subject string) TopicOption {
	return setting("schema_subject", func(c *leatv1.TopicConfig) error { c.SchemaSubject = subject; return nil })
}

// checkPositive refuses zero, which the controller would read as a wish for the default.
func checkPositive(name string, value int64) error {
	if value < 1 {
		return wire.Invalid.Errorf("%s cannot be %d", name, value)
	}
	return nil
}

func setSize(field *int64, name string, value int64) error {
	*field = value
	return checkPositive(name, value)
}

func setCount(field *int32, name string, value int) error {
	if value > math.MaxInt32 {
		return wire.Invalid.Errorf("%s cannot be as high as %d", name, value)
	}
	*field = int32(value)
	return checkPositive(name, int64(value))
}

func setMillis(field *int64, name string, d time.Duration) error {
	if d < time.Millisecond {
		return wire.Invalid.Errorf("%s cannot be %s: use at least 1ms", name, d)
	}
	*field = d.Milliseconds()
	return nil
}
