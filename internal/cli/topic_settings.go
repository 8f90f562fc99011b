package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/config"
)

// The words for a setting that is not set.
const (
	keepForever    = "forever"
	unlimited      = "unlimited"
	anyCompression = "any"
)

// minRetention keeps a slip of the unit from emptying a topic.
const minRetention = 10 * time.Second

// A topicSetting is both a flag and a key of a topic's config file.
type topicSetting struct {
	flag, shorthand string
	section, key    string
	usage, initial  string
	parse           func(string) (client.TopicOption, error)
	choices         []string // for the shell to complete
}

func topicSettings() []topicSetting {
	durabilities := []string{"sync", "buffered"}
	compressions := []string{anyCompression, "none", "gzip", "snappy", "lz4", "zstd"}
	return []topicSetting{{
		flag: "partitions", shorthand: "p", section: "partition", key: "count", parse: as(parseCount, client.Partitions),
		usage: "spread the topic over `N` logs", initial: "1",
	}, {
		flag: "replication", shorthand: "r", section: "partition", key: "replication", parse: as(parseCount, client.Replicas),
		usage: "keep each partition on `N` nodes", initial: "3 if the cluster has that many SPUs, else 1",
	}, {
		flag: "min-in-sync", section: "partition", key: "min-in-sync", parse: as(parseCount, client.MinInSync),
		usage: "acknowledge a record only once `N` replicas have it", initial: "a majority",
	}, {
		flag: "durability", section: "partition", key: "durability", parse: as(oneOf(durabilities...), durabilityOption), choices: durabilities,
		usage: "acknowledge records in this `MODE`: sync, once they are on disk; or buffered, sooner, though a power cut can lose the last", initial: "sync",
	}, {
		flag: "retention-time", section: "retention", key: "time", parse: as(parseRetention, client.RetentionTime), choices: []string{keepForever},
		usage: "remove records older than this `DURATION`, of 10s or more, or keep them forever", initial: keepForever,
	}, {
		flag: "max-partition-size", section: "partition", key: "max-size", parse: as(parseSizeLimit, client.MaxPartitionSize), choices: []string{unlimited},
		usage: "remove a partition's oldest records beyond this `SIZE`, which may be unlimited", initial: unlimited,
	}, {
		flag: "compact", section: "retention", key: "compact", parse: as(oneOf("true", "false"), compactionOption),
		usage: "keep only the latest record of each key, and refuse records without one",
	}, {
		flag: "tombstone-time", section: "retention", key: "tombstone-time", parse: as(config.ParseDuration, client.TombstoneTime),
		usage: "in a compacted topic, keep a key's deletion for this `DURATION`", initial: "24h",
	}, {
		flag: "compression-type", section: "compression", key: "type", parse: as(oneOf(compressions...), compressionOption), choices: compressions,
		usage: "have producers use this `COMPRESSION`: " + strings.Join(compressions, ", "), initial: anyCompression,
	}, {
		flag: "segment-size", section: "retention", key: "segment-size", parse: as(config.ParseSize, client.SegmentSize),
		usage: "begin a new file at this `SIZE`", initial: "1GiB, or an eighth of the max-partition-size if that is less",
	}, {
		flag: "max-record-size", section: "partition", key: "max-record-size", parse: as(config.ParseSize, client.MaxRecordSize),
		usage: "refuse records over this `SIZE`", initial: "32MiB",
	}, {
		flag: "schema", section: "schema", key: "subject", parse: func(subject string) (client.TopicOption, error) { return client.BindSchema(subject), nil },
		usage: "refuse values that do not conform to an Avro schema of this `SUBJECT`; '' takes any",
	}}
}

// as turns a parser of values into one of options.
func as[T any](parse func(string) (T, error), option func(T) client.TopicOption) func(string) (client.TopicOption, error) {
	return func(text string) (client.TopicOption, error) {
		value, err := parse(text)
		return option(value), err
	}
}

func parseRetention(text string) (time.Duration, error) {
	if strings.EqualFold(text, keepForever) {
		return 0, nil
	}
	retention, err := config.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%w, nor %q", err, keepForever)
	}
	if retention < minRetention {
		return 0, fmt.Errorf("it must be at least %s, or %q, not %s", minRetention, keepForever, text)
	}
	return retention, nil
}

func parseSizeLimit(text string) (int64, error) {
	if strings.EqualFold(text, unlimited) {
		return 0, nil
	}
	limit, err := config.ParseSize(text)
	if err != nil {
		return 0, fmt.Errorf("%w, nor %q", err, unlimited)
	}
	if limit == 0 {
		return 0, errors.New(`it must be above zero, or "` + unlimited + `"`)
	}
	return limit, nil
}

func durabilityOption(mode string) client.TopicOption {
	if mode == "buffered" {
		return client.Buffered()
	}
	return client.Synced()
}

func compactionOption(on string) client.TopicOption {
	if on == "true" {
		return client.Compact()
	}
	return client.NoCompaction()
}

func compressionOption(name string) client.TopicOption {
	if compression, err := batch.ParseCompression(name); err == nil {
		return client.TopicCompression(compression)
	}
	return client.AnyCompression()
}
