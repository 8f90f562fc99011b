package agent

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/leatstream/leat/internal/wire"
)

// A type is named by its topic, as that label decides who may see a series.
var (
	socketsDesc  = prometheus.NewDesc("leat_agent_sockets", "Open WARP sockets.", nil, nil)
	queuedDesc   = prometheus.NewDesc("leat_agent_queued_bytes", "Events that wait for their clients.", nil, nil)
	linksDesc    = prometheus.NewDesc("leat_agent_links", "Links to an agent type's lanes.", []string{"topic"}, nil)
	valuesDesc   = prometheus.NewDesc("leat_agent_values", "Values and map entries that an agent type stores.", []string{"topic"}, nil)
	foldedDesc   = prometheus.NewDesc("leat_agent_records_total", "Records read from an agent type's topic.", []string{"topic"}, nil)
	skippedDesc  = prometheus.NewDesc("leat_agent_skipped_records_total", "Records that did not fit their agent type.", []string{"topic"}, nil)
	rebuildsDesc = prometheus.NewDesc("leat_agent_rebuilds_total", "Times that an agent type's topic had to be read again.", []string{"topic"}, nil)
)

type meters struct {
	commands, strays prometheus.Counter
	closes           *prometheus.CounterVec
}

func newMeters() meters {
	m := meters{
		commands: prometheus.NewCounter(prometheus.CounterOpts{Name: "leat_agent_commands_total", Help: "WARP commands taken."}),
		strays:   prometheus.NewCounter(prometheus.CounterOpts{Name: "leat_agent_stray_commands_total", Help: "WARP commands to a node or lane that does not exist."}),
		closes:   prometheus.NewCounterVec(prometheus.CounterOpts{Name: "leat_agent_socket_failures_total", Help: "WARP sockets that the node has ended."}, []string{"reason"}),
	}
	m.closes.WithLabelValues(wire.ReasonName(errBehind)) // so that an alert sees the first one
	return m
}

type collector struct{ *server }

func (c collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{socketsDesc, queuedDesc, linksDesc, valuesDesc, foldedDesc, skippedDesc, rebuildsDesc} {
		out <- desc
	}
	c.meters.commands.Describe(out)
	c.meters.strays.Describe(out)
	c.meters.closes.Describe(out)
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	c.meters.commands.Collect(out)
	c.meters.strays.Collect(out)
	c.meters.closes.Collect(out)

	open, queued := c.sessions.list(), 0
	for _, s := range open {
		queued += s.queue.Bytes()
	}
	out <- prometheus.MustNewConstMetric(socketsDesc, prometheus.GaugeValue, float64(len(open)))
	out <- prometheus.MustNewConstMetric(queuedDesc, prometheus.GaugeValue, float64(queued))

	for name, f := range c.catalog.all() {
		values, links := c.store.Usage(name)
		out <- prometheus.MustNewConstMetric(linksDesc, prometheus.GaugeValue, float64(links), f.topic)
		out <- prometheus.MustNewConstMetric(valuesDesc, prometheus.GaugeValue, float64(values), f.topic)
		out <- prometheus.MustNewConstMetric(foldedDesc, prometheus.CounterValue, float64(f.folded.Load()), f.topic)
		out <- prometheus.MustNewConstMetric(skippedDesc, prometheus.CounterValue, float64(f.skipped.Load()), f.topic)
		out <- prometheus.MustNewConstMetric(rebuildsDesc, prometheus.CounterValue, float64(f.rebuilds.Load()), f.topic)
	}
}
