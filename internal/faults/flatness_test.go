package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A gauge is something that must not grow in a long run.
type gauge struct {
	name string
	// tolerance is for half of an hour's run, in which there are over a hundred faults
	// and thousands of clients.
	tolerance float64
}

var (
	residentMiB    = gauge{"resident MiB", 16}
	heapMiB        = gauge{"heap MiB", 2}
	storedMiB      = gauge{"stored MiB", 2}
	openFiles      = gauge{"files", 8}
	goroutines     = gauge{"goroutines", 20}
	testFiles      = gauge{"test's files", 8}
	testGoroutines = gauge{"test's goroutines", 30}

	gauges = []gauge{residentMiB, heapMiB, storedMiB, openFiles, goroutines, testFiles, testGoroutines}
)

// A sample is the gauges of one node, and of the test, at one moment.
type sample struct {
	// duties is the work that the node had besides its replicas. It comes and goes, so
	// only samples with the same duties are compared.
	duties string
	values map[gauge]float64
}

// samples are in order of time.
type samples []sample

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (ss samples) median(g gauge) float64 {
	var values []float64
	for _, s := range ss {
		values = append(values, s.values[g])
	}
	return median(values)
}

// growth is the median rise from the second quarter of the samples to the last. The first is warm-up.
func (ss samples) growth(g gauge) (rise float64, known bool) {
	quarter, early := len(ss)/4, map[string]samples{}
	for _, s := range ss[quarter : 2*quarter] {
		early[s.duties] = append(early[s.duties], s)
	}
	var rises []float64
	for _, late := range ss[len(ss)-quarter:] {
		if like := early[late.duties]; like != nil {
			rises = append(rises, late.values[g]-like.median(g))
		}
	}
	if rises == nil {
		return 0, false
	}
	return median(rises), true
}

func (ss samples) checkFlat() (err error) {
	for _, g := range gauges {
		if rise, known := ss.growth(g); !known {
			return errors.New("too few samples are alike: the run is too short")
		} else if rise > g.tolerance {
			err = errors.Join(err, fmt.Errorf("%s grew by %.1f, and may by %g", g.name, rise, g.tolerance))
		}
	}
	return err
}

// table has the medians of each eighth of the samples, and how they are judged.
func (ss samples) table() string {
	var text strings.Builder
	row := func(label string, cell func(gauge) float64) {
		fmt.Fprintf(&text, "\n%-10s", label)
		for _, g := range gauges {
			fmt.Fprintf(&text, "  %*.1f", len(g.name), cell(g))
		}
	}
	fmt.Fprintf(&text, "%-10s", "samples")
	for _, g := range gauges {
		text.WriteString("  " + g.name)
	}
	for from, each := 0, (len(ss)+7)/8; from < len(ss); from += each {
		to := min(from+each, len(ss))
		row(fmt.Sprintf("%d-%d", from+1, to), ss[from:to].median)
	}
	row("growth", func(g gauge) float64 { rise, _ := ss.growth(g); return rise })
	row("tolerance", func(g gauge) float64 { return g.tolerance })
	return text.String()
}

func TestFlatnessTellsALeakFromNoise(t *testing.T) {
	const faults = 200 // each followed by a sample
	// run warms up, has spikes, and has a costly duty more often as it goes on.
	run := func(leaking gauge) (ss samples) {
		random := rand.New(rand.NewPCG(1, 0))
		for fault := range faults {
			s := sample{values: map[gauge]float64{}}
			level := 10 * float64(min(fault, faults/5))
			if random.IntN(faults) < fault {
				s.duties, level = "controller", level+100
			}
			if random.IntN(10) == 0 {
				level *= 3
			}
			for _, g := range gauges {
				s.values[g] = level + random.Float64()*g.tolerance
			}
			s.values[leaking] += float64(fault)
			ss = append(ss, s)
		}
		return ss
	}
	if flat := run(gauge{}); flat.checkFlat() != nil {
		t.Errorf("%v\n%s", flat.checkFlat(), flat.table())
	}
	for _, g := range gauges {
		if err := run(g).checkFlat(); err == nil || !strings.HasPrefix(err.Error(), g.name+" grew") {
			t.Errorf("a leak of %s with each fault gave %v", g.name, err)
		}
	}
	if run(gauge{})[:3].checkFlat() == nil {
		t.Error("three samples passed for flat")
	}
}
