package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A collector reads its values at each scrape, so they cost nothing in between, and a
// series goes with the thing that it describes.
type collector struct {
	families []family
	read     func(scrape)
}

type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func (c *collector) gauge(name, help string, labels ...string) family {
	return c.declare(prometheus.GaugeValue, name, help, labels)
}

func (c *collector) counter(name, help string, labels ...string) family {
	return c.declare(prometheus.CounterValue, name, help, labels)
}

func (c *collector) declare(kind prometheus.ValueType, name, help string, labels []string) family {
	f := family{prometheus.NewDesc(name, help, labels, nil), kind}
	c.families = append(c.families, f)
	return f
}

func (c *collector) reading(read func(scrape)) *collector {
	c.read = read
	return c
}

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, f := range c.families {
		out <- f.desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) { c.read(out) }

type scrape chan<- prometheus.Metric

func (s scrape) add(f family, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// patience is how long a scrape waits for a sample, before it makes do with the last.
const patience = 250 * time.Millisecond

// A sampler keeps what may hang, such as a disk or another node, from holding up scrapes.
type sampler struct {
	set  *Set
	done chan struct{} // of the sample under way, or nil; guarded by set.mu
}

// refresh runs sample, unless the last is still running, and waits a moment for it.
func (s *sampler) refresh(sample func(context.Context)) {
	select {
	case <-s.start(sample):
	case <-time.After(patience):
	}
}

func (s *sampler) start(sample func(context.Context)) (done <-chan struct{}) {
	s.set.mu.Lock()
	defer s.set.mu.Unlock()
	if s.done == nil && s.set.life.Err() == nil {
		s.done = make(chan struct{})
		s.set.samplers.Go(func() {
			sample(s.set.life)
			s.set.mu.Lock()
			defer s.set.mu.Unlock()
			close(s.done)
			s.done = nil
		})
	}
	return s.done
}
