package main

import (
	"context"
	"time"

	"github.com/leatstream/leat/internal/load"
)

// produce times a workload, from the start that every such run has.
func (l *lab) produce(ctx context.Context, sink load.Sink, w load.Workload) (*load.Manifest, float64, error) {
	if err := l.prepareToWrite(w.Count * int64(w.RecordSize)); err != nil {
		return nil, 0, err
	}
	manifest, produced, err := load.Produce(ctx, sink, w)
	return manifest, produced.RecordsPerSecond(), err
}

// produceAndCheck is produce, with the records read back after the clock has stopped.
func (l *lab) produceAndCheck(ctx context.Context, topic load.Topic, w load.Workload) (float64, error) {
	manifest, rate, err := l.produce(ctx, topic, w)
	if err != nil {
		return 0, err
	}
	_, err = load.Consume(ctx, topic, manifest)
	return rate, err
}

// consume times the reading and checking of all that was written.
func (l *lab) consume(ctx context.Context, source load.Source, manifest *load.Manifest) (float64, error) {
	return l.readRate(func() (load.Throughput, error) { return load.Consume(ctx, source, manifest) })
}

// readRate returns the records a second of a pass over a topic. One pass can be
// over in a blink, so it is repeated until a brief run's time is spent.
func (l *lab) readRate(pass func() (load.Throughput, error)) (float64, error) {
	if err := l.settle(); err != nil {
		return 0, err
	}
	var total load.Throughput
	for total.Elapsed <= l.briefly() {
		one, err := pass()
		if err != nil {
			return 0, err
		}
		total.Records += one.Records
		total.Elapsed += one.Elapsed
	}
	return total.RecordsPerSecond(), nil
}

func timed(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}

// keepTrying is for what a server refuses until it is ready.
func keepTrying(ctx context.Context, attempt func() error) error {
	for deadline := time.Now().Add(startTimeout); ; {
		if err := attempt(); err == nil || time.Now().After(deadline) || pause(ctx, 20*time.Millisecond) != nil {
			return err
		}
	}
}

// pause waits for so long, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func millisecondsOf(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func microsecondsOf(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
