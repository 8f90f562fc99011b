package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/load"
)

const (
	defaultBenchmarkDuration = 3 * time.Second
	maxBenchmarkRecordSize   = 16 << 20
	// keysPerPartition is enough to load the partitions evenly.
	keysPerPartition = 100
)

func newBenchmarkCommand(a *app) *cobra.Command {
	return group("benchmark", "Measure the cluster, on a temporary topic",
		newBenchmarkSubcommand(a, "produce", "Measure how fast one producer can write", measureProduce),
		newBenchmarkSubcommand(a, "consume", "Measure how fast one consumer can read", measureConsume),
		newBenchmarkSubcommand(a, "latency", "Measure the wait for each record's acknowledgement, one at a time", measureLatency),
	)
}

// A measurement runs a workload on an empty topic, and checks what it stored.
type measurement func(context.Context, load.Topic, load.Workload) (row, error)

// A benchmark is what the flags of a benchmark command ask for.
type benchmark struct {
	workload    load.Workload
	partitions  int
	options     []client.TopicOption
	buffered    bool
	compression client.Compression
}

func newBenchmarkSubcommand(a *app, name, short string, measure measurement) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Long: short + `.

It writes records of random letters to a new topic, reads them back and checks
them, and deletes the topic. A fast disk takes gigabytes a second.`,
		Example: fmt.Sprintf("  leat benchmark %[1]s\n  leat benchmark %[1]s --record-size 5KiB -n 10000 -p 4 -O json", name),
	}
	b := &benchmark{workload: load.Workload{RecordSize: 1 << 10}, partitions: 1}
	b.addFlags(cmd)
	out := a.addOutputFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.withClient(cmd.Context(), func(ctx context.Context, c *client.Client) error {
			progress := a.showSpinner("Measuring")
			result, err := b.run(ctx, c, measure)
			if progress.stop(); err != nil {
				return err
			}
			return out.print(result, func(w io.Writer) { writeLabelled(w, result) })
		})
	}
	return cmd
}

func (b *benchmark) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parsed(&b.workload.RecordSize, parseRecordSize), "record-size", "give each record a value of this `SIZE` (default 1KiB)")
	flags.VarP(parsed(&b.workload.Count, between[int64](1, math.MaxInt64)), "count", "n", "stop writing after `N` records")
	flags.Var(parsed(&b.workload.Duration, parseTimeout), "duration", "stop writing after this `DURATION` (default 3s, without --count)")
	flags.VarP(parsed(&b.partitions, parseCount), "partitions", "p", "spread the records over `N` partitions, by key (default 1)")
	flags.VarP(optionFlag(&b.options, parseCount, client.Replicas), "replication", "r", "keep each partition on `N` nodes (default as for a new topic)")
	addChoiceFlag(cmd, "durability", "", "acknowledge records in this `MODE`: sync (default) or buffered",
		func(mode string) { b.buffered = mode == "buffered" }, "sync", "buffered")
	flags.Var(parsed(&b.compression, batch.ParseCompression), "compression", "compress with this `CODEC`: none (default), gzip, snappy, lz4 or zstd")
	addFlagAliases(cmd, map[string]string{"replicas": "replication", "num-records": "count"})
}

func parseRecordSize(text string) (int, error) {
	bytes, err := config.ParseSize(text)
	if err == nil && (bytes < load.MinRecordSize || bytes > maxBenchmarkRecordSize) {
		err = fmt.Errorf("it must be from %s to %s", size(load.MinRecordSize), size(maxBenchmarkRecordSize))
	}
	return int(bytes), err
}

func (b *benchmark) run(ctx context.Context, c *client.Client, measure measurement) (result row, err error) {
	w, options := b.workload, append([]client.TopicOption{client.Partitions(b.partitions)}, b.options...)
	if w.Count == 0 && w.Duration == 0 {
		w.Duration = defaultBenchmarkDuration
	}
	if b.partitions > 1 {
		w.Keys = keysPerPartition * b.partitions
	}
	if b.buffered {
		options = append(options, client.Buffered())
	}

	// An interruption must not leave the topic behind, so it waits for these calls.
	name, uninterrupted := "benchmark-"+rand.Text(), context.WithoutCancel(ctx)
	if err := c.Admin().CreateTopic(uninterrupted, name, options...); err != nil {
		return nil, err
	}
	result, err = measure(ctx, load.LeatTopic{Client: c, Name: name, Compression: b.compression}, w)
	err = cmp.Or(ctx.Err(), err) // the fate of the last records is of no interest
	if left := c.Admin().DeleteTopic(uninterrupted, name); left != nil {
		err = errors.Join(err, advise(left, fmt.Sprintf("remove what was written with `leat topic delete %s`", name)))
	}
	return result, err
}

func measureProduce(ctx context.Context, topic load.Topic, w load.Workload) (row, error) {
	produced, _, err := produceAndConsume(ctx, topic, w)
	return newThroughputRow(produced), err
}

func measureConsume(ctx context.Context, topic load.Topic, w load.Workload) (row, error) {
	_, consumed, err := produceAndConsume(ctx, topic, w)
	return newThroughputRow(consumed), err
}

func produceAndConsume(ctx context.Context, topic load.Topic, w load.Workload) (produced, consumed load.Throughput, err error) {
	manifest, produced, err := load.Produce(ctx, topic, w)
	if err == nil {
		consumed, err = load.Consume(ctx, topic, manifest)
	}
	return produced, consumed, err
}

func measureLatency(ctx context.Context, topic load.Topic, w load.Workload) (row, error) {
	manifest, latencies, err := load.Latency(ctx, topic, w)
	if err != nil {
		return nil, err
	}
	_, err = load.Consume(ctx, topic, manifest)
	at := func(percent float64) int64 { return latencies.Percentile(percent).Microseconds() }
	return latencyRow{manifest.Count(), at(50), at(99), at(99.9), at(100)}, err
}

type throughputRow struct {
	Records          int64   `json:"records" yaml:"records"`
	Bytes            int64   `json:"bytes" yaml:"bytes"`
	Seconds          float64 `json:"seconds" yaml:"seconds"`
	RecordsPerSecond int64   `json:"records_per_second" yaml:"records_per_second"`
	BytesPerSecond   int64   `json:"bytes_per_second" yaml:"bytes_per_second"`
}

func newThroughputRow(t load.Throughput) throughputRow {
	return throughputRow{t.Records, t.Bytes, t.Elapsed.Seconds(), int64(t.RecordsPerSecond()), int64(t.BytesPerSecond())}
}

func (t throughputRow) cells() []cell {
	return []cell{
		{"Records", fmt.Sprintf("%s (%s)", humanize.Comma(t.Records), size(t.Bytes))},
		{"Time", fmt.Sprintf("%.3fs", t.Seconds)},
		{"Rate", fmt.Sprintf("%s records/s (%s/s)", humanize.Comma(t.RecordsPerSecond), size(t.BytesPerSecond))},
	}
}

type latencyRow struct {
	Records int64 `json:"records" yaml:"records"`
	P50     int64 `json:"p50_us" yaml:"p50_us"`
	P99     int64 `json:"p99_us" yaml:"p99_us"`
	P999    int64 `json:"p999_us" yaml:"p999_us"`
	Max     int64 `json:"max_us" yaml:"max_us"`
}

func (l latencyRow) cells() []cell {
	wait := func(microseconds int64) time.Duration { return time.Duration(microseconds) * time.Microsecond }
	return []cell{
		{"Records", humanize.Comma(l.Records)},
		{"Median", wait(l.P50)},
		{"99%", wait(l.P99)},
		{"99.9%", wait(l.P999)},
		{"Longest", wait(l.Max)},
	}
}
