package metrics

import (
	"context"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/leatstream/leat/internal/auth"
)

const (
	scrapesAtOnce = 2

	// These labels decide who sees a series.
	topicLabel    = "topic"
	consumerLabel = "consumer"
)

// ServeHTTP shows the series that the request's caller may see.
func (s *Set) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	gather := func() ([]*dto.MetricFamily, error) { return s.gather(r.Context()) }
	promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

func (s *Set) gather(ctx context.Context) ([]*dto.MetricFamily, error) {
	select {
	case s.scrapes <- struct{}{}:
		defer func() { <-s.scrapes }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	families, err := s.Gather()
	if auth.Authorize(ctx, auth.Monitor, "") == nil {
		return families, err
	}
	for _, f := range families {
		f.Metric = slices.DeleteFunc(f.Metric, func(series *dto.Metric) bool { return !visible(ctx, series) })
	}
	return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool { return len(f.GetMetric()) == 0 }), err
}

// visible shows no more than the caller could list: consumers take the right to read.
func visible(ctx context.Context, series *dto.Metric) bool {
	action, topic := auth.Describe, ""
	for _, label := range series.GetLabel() {
		switch label.GetName() {
		case topicLabel:
			topic = label.GetValue()
		case consumerLabel:
			action = auth.Read
		}
	}
	return topic == "" || auth.Authorize(ctx, action, topic) == nil
}
