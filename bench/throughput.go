package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// throughput writes as fast as each system can, and reads it all back.
func (l *lab) throughput(s shape) scenario {
	sc := scenario{rows: []row{
		{name: s.name("produce"), unit: recordsPerSecond},
		{name: s.name("consume"), unit: recordsPerSecond},
		{name: s.name("cpu", "produce"), unit: cpuPerGigabyte},
		{name: s.name("cpu", "consume"), unit: cpuPerGigabyte},
		{name: s.name("memory", "peak"), unit: megabytes},
	}}
	for _, sys := range l.systems(s) {
		sc.trials = append(sc.trials, trial{sys.name, l.writeAndRead(sys, s, l.workload(s.size))})
	}
	if s.zstd {
		return sc // the limits are for bytes that are not compressed
	}
	sc.trials = append(sc.trials, trial{limitColumn, func(ctx context.Context, dir string) ([]float64, error) {
		disk, err := l.diskLimit(ctx, dir)
		if err != nil {
			return nil, err
		}
		wire, err := l.wireLimit(ctx, dir)
		return []float64{disk / float64(s.size) / float64(s.replicas), wire / float64(s.size)}, err
	}})
	return sc
}

// keys is how many there are, in a topic of several partitions.
const keys = 20_000

// writers returns where a setup writes in this shape, and what.
func (s shape) writers(b broker, with setup, w load.Workload) (load.Sink, load.Workload) {
	if s.zstd {
		w.Text, _ = corpus(order).lines(400, corpusBytes)
	}
	if w.Producers = cmp.Or(s.producers, with.producers); s.partitions > 0 {
		w.Keys = keys
	}
	if s.producers > 0 {
		return apart{b}, w
	}
	return b, w
}

// writeAndRead is a trial of a system's fastest setup. It gives both rates, the servers' CPU time
// for each, and their peak memory.
func (l *lab) writeAndRead(sys system, s shape, w load.Workload) trialFunc {
	return l.withFastest(sys, s, func(with setup) trialFunc {
		return withBroker(with, s, func(ctx context.Context, _ string, b broker) ([]float64, error) {
			sink, w := s.writers(b, with, w)
			meter := cpuMeter{servers: b.processes()}
			meter.lap(0)
			manifest, produced, err := l.produce(ctx, sink, w)
			if err != nil {
				return nil, err
			}
			writing, read := meter.lap(manifest.Bytes()), int64(0)
			consumed, err := l.readRate(func() (load.Throughput, error) {
				read += manifest.Bytes()
				return load.Consume(ctx, b, manifest)
			})
			reading := meter.lap(read)
			peak, unknown := b.processes().residentMB(residentPeak)
			return []float64{produced, consumed, writing, reading, peak}, errors.Join(err, meter.err, unknown)
		})
	})
}

// A cpuMeter adds up the processor time of a system's servers.
type cpuMeter struct {
	servers
	before time.Duration
	err    error
}

// lap returns the milliseconds since the last lap, for each GB of so many bytes.
func (m *cpuMeter) lap(bytes int64) float64 {
	times, err := m.cpuTimes()
	var now time.Duration
	for _, used := range times {
		now += used
	}
	used := now - m.before
	m.before, m.err = now, errors.Join(m.err, err)
	return millisecondsOf(used) * 1e9 / float64(bytes)
}

// manyPartitions spreads keyed records over 100 partitions, against the same
// records in one. A bound on those in flight keeps each partition's writes small.
func (l *lab) manyPartitions(s shape, inFlight int) scenario {
	w := l.workload(s.size)
	w.Keys, w.InFlight = 10_000, inFlight
	produce := func(ctx context.Context, _ string, node *leatNode) (float64, error) {
		return l.produceAndCheck(ctx, node, w)
	}
	name := s.name("produce", "100-partitions")
	if inFlight > 0 {
		name += fmt.Sprintf("/%d-in-flight", inFlight)
	}
	return scenario{
		rows: []row{{name: name, unit: recordsPerSecond, baseline: "one partition"}},
		trials: []trial{
			{leatColumn, l.withLeat(s, produce, client.Partitions(100))},
			{baselineColumn, l.withLeat(s, produce)},
		},
	}
}
