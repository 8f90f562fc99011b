// Package metrics shows a node to Prometheus. The rest of the node knows nothing of
// that: it calls hooks, and keeps state that is read here at each scrape.
package metrics

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/leatstream/leat/internal/version"
	"github.com/leatstream/leat/internal/wire"
)

// A Set is the metrics of one run of a node.
type Set struct {
	*prometheus.Registry
	scrapes chan struct{} // one for each that is being gathered

	produce, sync, commit                 prometheus.Histogram
	produceErrors, rpcs, routes, refusals *prometheus.CounterVec

	// life ends at Close, and with it the samplers.
	life     context.Context
	end      context.CancelFunc
	samplers sync.WaitGroup

	mu sync.Mutex // keeps samplers from starting after Close
}

// New registers the metrics that every node has.
func New() *Set {
	s := &Set{
		Registry: prometheus.NewRegistry(),
		scrapes:  make(chan struct{}, scrapesAtOnce),

		produce: newTimer("leat_produce_duration_seconds", "Time from a batch's arrival to its acknowledgement."),
		sync:    newTimer("leat_disk_sync_duration_seconds", "Time that a sync of a log's or the journal's file takes."),
		commit:  newTimer("leat_raft_commit_duration_seconds", "Time that the leading controller takes to commit a change."),

		produceErrors: newCounters("leat_produce_errors_total", "Batches that were answered with an error.", "reason"),
		rpcs:          newCounters("leat_grpc_requests_total", "gRPC calls that have ended.", "method", "code"),
		routes:        newCounters("leat_http_requests_total", "HTTP requests that have ended.", "route", "code"),
		refusals:      newCounters("leat_refusals_total", "Calls refused for a missing, wrong or revoked token, for too few rights, or at a limit.", "reason"),
	}
	s.life, s.end = context.WithCancel(context.Background())
	// A rate misses the first event of a series that does not start at zero.
	for _, reason := range []wire.Reason{wire.Unauthenticated, wire.Denied, wire.Busy, wire.TooLarge, wire.TooSlow} {
		s.refusals.WithLabelValues(wire.ReasonName(reason))
	}
	for _, reason := range []wire.Reason{wire.DiskFull, wire.Unavailable} {
		s.produceErrors.WithLabelValues(wire.ReasonName(reason))
	}
	s.MustRegister(s.produce, s.sync, s.commit, s.produceErrors, s.rpcs, s.routes, s.refusals,
		buildInfo(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return s
}

// newTimer has buckets from 100 µs to 13 s.
func newTimer(name, help string) prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(100e-6, 2, 18)})
}

func newCounters(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func buildInfo() prometheus.Collector {
	var c collector
	info, release := c.gauge("leat_build_info", "Always 1, with the build as labels.", "version", "goversion"), version.Release()
	return c.reading(func(out scrape) { out.add(info, 1, release, runtime.Version()) })
}

// Produced notes a batch's result.
func (s *Set) Produced(took time.Duration, err error) {
	if err != nil {
		s.produceErrors.WithLabelValues(wire.ReasonName(err)).Inc()
		return
	}
	s.produce.Observe(took.Seconds())
}

// Committed notes a change that raft has committed.
func (s *Set) Committed(took time.Duration) { s.commit.Observe(took.Seconds()) }

// Close waits for what scrapes have set going.
func (s *Set) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.samplers.Wait()
}
