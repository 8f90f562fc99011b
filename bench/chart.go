package main

import (
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
)

const (
	chartLabels = 400 // the width of the rows' names
	chartDouble = 70  // the width from one ratio to its double
	chartLine   = 18
	// The axis runs between these powers of two.
	chartLeast, chartMost = -2, 5
)

// writeChart draws, as SVG, leat's ratio to the best peer in each row that has one.
func writeChart(w io.Writer, results []result) error {
	results = slices.DeleteFunc(slices.Clone(results), func(r result) bool { return len(r.Peers) == 0 || r.Ratio == nil })
	x := func(ratio float64) float64 {
		return chartLabels + chartDouble*(min(max(math.Log2(ratio), chartLeast), chartMost)-chartLeast)
	}
	height := chartLine * (len(results) + 4)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %d" font-family="sans-serif" font-size="12">`+"\n", x(math.Inf(1))+60, height)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="white"/><text x="8" y="%d" font-weight="bold">leat against the best peer; the goal is 2x</text>`+"\n", chartLine)
	for power := chartLeast; power <= chartMost; power++ {
		ratio := math.Exp2(float64(power))
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ddd"/><text x="%[1]f" y="%[4]d" text-anchor="middle">%[5]vx</text>`+"\n", x(ratio), 2*chartLine+6, height-8, 2*chartLine, ratio)
	}
	for i, r := range results {
		y, colour := chartLine*(i+3)+4, "#0b7285"
		if *r.Ratio < 1 {
			colour = "#c22f2f"
		} else if *r.Ratio < 2 {
			colour = "#d99114"
		}
		fmt.Fprintf(&svg, `<text x="8" y="%d">%s</text><path d="M%.0f %dH%.1f" stroke="%s" stroke-width="12"/><text x="%.0f" y="%[1]d">%[8]s</text>`+"\n",
			y, html.EscapeString(r.Row), x(1), y-4, x(*r.Ratio), colour, x(max(*r.Ratio, 1))+5, formatRatio(*r.Ratio))
	}
	_, err := io.WriteString(w, svg.String()+"</svg>\n")
	return err
}
