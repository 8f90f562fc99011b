package main

import (
	"fmt"
	"html"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	chartLabels = 250 // the width of the shapes' names
	chartPanel  = 170
	chartDouble = 20 // the width from one ratio to its double
	chartLine   = 16
	// A bar ends between these powers of two.
	chartLeast, chartMost = -2, 4
)

// Each panel of the chart has one kind of row. The submatch is a shape, and each shape has a line.
var panels = []struct {
	title string
	rows  *regexp.Regexp
}{
	{"produce", regexp.MustCompile(`^produce/(.*)`)},
	{"consume", regexp.MustCompile(`^consume/(.*)`)},
	{"CPU to produce", regexp.MustCompile(`^cpu/(.*)/produce$`)},
	{"CPU to consume", regexp.MustCompile(`^cpu/(.*)/consume$`)},
	{"p99 latency", regexp.MustCompile(`^latency/(.*)/p99$`)},
}

// writeChart draws, as SVG, leat's ratio to the best peer.
func writeChart(w io.Writer, results []result) error {
	var shapes []string
	var svg strings.Builder
	for _, r := range results {
		for panel, p := range panels {
			match := p.rows.FindStringSubmatch(r.Row)
			// The weaker-peer rows leave the best peer out.
			if match == nil || len(r.Peers) == 0 || r.Ratio == nil || strings.Contains(r.Row, "weaker-peer") {
				continue
			}
			if !slices.Contains(shapes, match[1]) {
				shapes = append(shapes, match[1])
			}
			drawBar(&svg, panel, slices.Index(shapes, match[1]), *r.Ratio)
		}
	}
	for line, shape := range shapes {
		fmt.Fprintf(&svg, `<text x="8" y="%d">%s</text>`+"\n", chartY(line), html.EscapeString(shape))
	}
	for panel, p := range panels {
		one, two := chartX(panel, 1), chartX(panel, 2)
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" font-weight="bold">%s</text>`+"\n", one, chartY(-1), p.title)
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%dM%.0f %[2]dV%[3]d" stroke="#0003"/>`+"\n", one, chartY(-1)+4, chartY(len(shapes)-1)+4, two)
	}
	_, err := fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="white"/>
<text x="8" y="%d">How many times better leat is than the best peer, on a log scale. The lines mark 1x and the goal, 2x.</text>
%s</svg>
`, chartLabels+chartPanel*len(panels), chartY(len(shapes)), chartLine, &svg)
	return err
}

func drawBar(svg *strings.Builder, panel, line int, ratio float64) {
	colour := "#0b7285"
	if ratio < 1 {
		colour = "#c22f2f"
	} else if ratio < 2 {
		colour = "#d99114"
	}
	fmt.Fprintf(svg, `<path d="M%.0f %dH%.1f" stroke="%s" stroke-width="11"/><text x="%.0f" y="%d">%s</text>`+"\n",
		chartX(panel, 1), chartY(line)-4, chartX(panel, ratio), colour, chartX(panel, max(ratio, 2))+4, chartY(line), formatRatio(ratio))
}

func chartX(panel int, ratio float64) float64 {
	return float64(chartLabels+chartPanel*panel) + chartDouble*(min(max(math.Log2(ratio), chartLeast), chartMost)-chartLeast)
}

// chartY leaves room above the first line for the titles.
func chartY(line int) int { return chartLine * (line + 4) }
