package cli

import (
	"cmp"
	"strconv"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

type topicRow struct {
	Name          string `json:"name" yaml:"name"`
	Partitions    int    `json:"partitions" yaml:"partitions"`
	Replicas      int    `json:"replicas" yaml:"replicas"`
	MinInSync     int    `json:"min_in_sync" yaml:"min_in_sync"`
	Durability    string `json:"durability" yaml:"durability"`
	SegmentSize   int64  `json:"segment_size" yaml:"segment_size"`
	MaxRecordSize int64  `json:"max_record_size" yaml:"max_record_size"`
	// These are null where they do not apply.
	RetentionMs      *int64  `json:"retention_ms" yaml:"retention_ms"`
	MaxPartitionSize *int64  `json:"max_partition_size" yaml:"max_partition_size"`
	TombstoneMs      *int64  `json:"tombstone_ms" yaml:"tombstone_ms"`
	Schema           *string `json:"schema" yaml:"schema"`
	Compact          bool    `json:"compact" yaml:"compact"`
	Compression      string  `json:"compression" yaml:"compression"`
}

type topicDescription struct {
	topicRow        `yaml:",inline"`
	PartitionStatus []partitionRow `json:"partition_status" yaml:"partition_status"`
}

func newTopicRow(t client.Topic) topicRow {
	durability := "sync"
	if t.Buffered {
		durability = "buffered"
	}
	return topicRow{
		Name: t.Name, Partitions: t.Partitions, Replicas: t.Replicas, MinInSync: t.MinInSync, Durability: durability,
		SegmentSize: t.SegmentSize, MaxRecordSize: t.MaxRecordSize,
		RetentionMs: nilIfZero(t.RetentionTime.Milliseconds()), MaxPartitionSize: nilIfZero(t.MaxPartitionSize),
		TombstoneMs: nilIfZero(t.TombstoneTime.Milliseconds()), Compact: t.Compact, Compression: cmp.Or(t.Compression, anyCompression),
		Schema: nilIfZero(t.SchemaSubject),
	}
}

// cells are the settings that a list has room for.
func (t topicRow) cells() []cell {
	compact := "no"
	if t.Compact {
		compact = "yes"
	}
	return []cell{
		{"Name", t.Name},
		{"Partitions", t.Partitions},
		{"Replicas", t.Replicas},
		{"Retention time", shown(t.RetentionMs, milliseconds, keepForever)},
		{"Max partition size", shown(t.MaxPartitionSize, size, unlimited)},
		{"Compact", compact},
		{"Compression", t.Compression},
	}
}

func (t topicRow) allCells() []cell {
	return append(t.cells(),
		cell{"Tombstone time", shown(t.TombstoneMs, milliseconds, "-")},
		cell{"Min in sync", t.MinInSync},
		cell{"Durability", t.Durability},
		cell{"Segment size", size(t.SegmentSize)},
		cell{"Max record size", size(t.MaxRecordSize)},
		cell{"Schema", shown(t.Schema, strconv.Quote, "none")},
	)
}

func (t topicDescription) cells() []cell { return t.allCells() }

func milliseconds(ms int64) string {
	return config.FormatDuration(time.Duration(ms) * time.Millisecond)
}
