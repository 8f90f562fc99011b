package main

import (
	"maps"
	"slices"
)

type unit string

const (
	recordsPerSecond unit = "rec/s"
	microseconds     unit = "µs"
	milliseconds     unit = "ms"
	megabytes        unit = "MB"
	cpuPerGigabyte   unit = "ms/GB"
	percentOfCore    unit = "% core"
)

// ratio compares leat's figure with another, so that above one is leat's win.
// It is nil if either is.
func (u unit) ratio(leat, other *float64) *float64 {
	switch {
	case leat == nil || other == nil:
		return nil
	case u == recordsPerSecond:
		return new(*leat / *other)
	}
	return new(*other / *leat)
}

// A result is a row's medians. What was not measured is nil.
type result struct {
	Row   string             `json:"row"`
	Unit  unit               `json:"unit"`
	Leat  *float64           `json:"leat"`
	Peers map[string]float64 `json:"peers"`
	Limit *float64           `json:"limit"`
	// Ratio is against the best peer or, with no peers, the baseline.
	Ratio    *float64  `json:"ratio"`
	Baseline *baseline `json:"baseline,omitempty"`
}

// A baseline is leat's own figure in an easier case.
type baseline struct {
	Name  string   `json:"name"`
	Value float64  `json:"value"`
	Ratio *float64 `json:"ratio"`
}

func newResult(r row, byColumn samples) result {
	res := result{Row: r.name, Unit: r.unit, Peers: map[string]float64{}}
	for column, figures := range byColumn {
		switch figure := median(figures); column {
		case leatColumn:
			res.Leat = &figure
		case limitColumn:
			res.Limit = &figure
		case baselineColumn:
			res.Baseline = &baseline{Name: r.baseline, Value: figure}
		default:
			res.Peers[column] = figure
		}
	}
	if res.Baseline != nil {
		res.Baseline.Ratio = r.unit.ratio(res.Leat, &res.Baseline.Value)
		res.Ratio = res.Baseline.Ratio
	}
	if peers := slices.Sorted(maps.Values(res.Peers)); len(peers) > 0 {
		if r.unit == recordsPerSecond {
			slices.Reverse(peers)
		}
		res.Ratio = r.unit.ratio(res.Leat, &peers[0])
	}
	return res
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
