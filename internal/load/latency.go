package load

import (
	"context"
	"math"
	"slices"
	"time"
)

// Latencies are waits for an acknowledgement, shortest first. There is at least one.
type Latencies []time.Duration

// Percentile returns the wait that p percent of them do not exceed.
func (l Latencies) Percentile(p float64) time.Duration {
	rank := int(math.Ceil(p * float64(len(l)) / 100))
	return l[max(rank, 1)-1]
}

// Latency writes the workload from one producer, a record at a time, and times
// each from its sending to its acknowledgement.
func Latency(ctx context.Context, sink Sink, w Workload) (*Manifest, Latencies, error) {
	w.Producers = 1
	if err := w.Validate(); err != nil {
		return nil, nil, err
	}
	producer, err := sink.Producer(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer producer.Close()

	manifest := newManifest(w)
	sender := newSender(producer, w, manifest, 0)
	until, stop := w.startDeadline()
	defer stop()
	var latencies Latencies
	for until.allows(sender.next) {
		start := time.Now()
		if err := sender.send(ctx); err != nil {
			return nil, nil, err
		}
		if err := sender.flush(ctx); err != nil {
			return nil, nil, err
		}
		latencies = append(latencies, time.Since(start))
	}
	slices.Sort(latencies)
	return manifest, latencies, nil
}
