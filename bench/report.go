package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// An output gathers rows, and shows them in the ways that the flags ask for.
type output struct {
	asJSON  bool
	chart   string
	results []result
}

func (o *output) add(r result) error {
	if o.results = append(o.results, r); o.asJSON {
		return writeJSON(os.Stdout, r)
	}
	return nil
}

// finish prints the table even after a failure, since the finished rows are worth having.
func (o *output) finish(err error) error {
	if !o.asJSON {
		err = errors.Join(err, writeTable(os.Stdout, o.results))
	}
	if err != nil || o.chart == "" {
		return err
	}
	var drawn bytes.Buffer
	return errors.Join(writeChart(&drawn, o.results), os.WriteFile(o.chart, drawn.Bytes(), 0o644))
}

func writeJSON(w io.Writer, r result) error { return json.NewEncoder(w).Encode(r) }

func readJSON(path string, only *regexp.Regexp, each func(result) error) error {
	text, err := os.ReadFile(path)
	for rows := json.NewDecoder(bytes.NewReader(text)); err == nil && rows.More(); {
		var r result
		if err = rows.Decode(&r); err == nil && only.MatchString(r.Row) {
			err = each(r)
		}
	}
	return err
}

// writeTable writes Markdown that is as easy to read before it is rendered.
func writeTable(w io.Writer, results []result) error {
	if len(results) == 0 {
		return nil
	}
	var peers []string
	for _, r := range results {
		peers = slices.AppendSeq(peers, maps.Keys(r.Peers))
	}
	slices.Sort(peers)
	peers = slices.Compact(peers)

	lines := [][]string{slices.Concat([]string{"row", "unit", leatColumn}, peers, []string{"ratio", limitColumn, "of limit", baselineColumn})}
	for _, r := range results {
		lines = append(lines, r.cells(peers))
	}
	_, err := io.WriteString(w, markdown(withoutEmptyColumns(lines)))
	return err
}

func withoutEmptyColumns(lines [][]string) [][]string {
	kept := make([][]string, len(lines))
	for column := range lines[0] {
		if slices.ContainsFunc(lines[1:], func(line []string) bool { return line[column] != "" }) {
			for i, line := range lines {
				kept[i] = append(kept[i], line[column])
			}
		}
	}
	return kept
}

func (r result) cells(peers []string) []string {
	cells := []string{r.Row, string(r.Unit), cell(r.Leat, formatFigure)}
	for _, peer := range peers {
		if figure, ok := r.Peers[peer]; ok {
			cells = append(cells, formatFigure(figure))
		} else {
			cells = append(cells, "")
		}
	}
	return append(cells,
		cell(r.Ratio, formatRatio),
		cell(r.Limit, formatFigure),
		cell(r.Unit.ratio(r.Leat, r.Limit), func(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }),
		cell(r.Baseline, func(b baseline) string {
			return strings.TrimSpace(fmt.Sprintf("%s: %s %s", b.Name, formatFigure(b.Value), cell(b.Ratio, func(ratio float64) string {
				return "(" + formatRatio(ratio) + ")"
			})))
		}),
	)
}

func cell[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}

// formatFigure keeps three significant digits, which is more than repeats agree on.
func formatFigure(figure float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(figure, 'g', 3, 64), 64) // it was just printed
	return humanize.Commaf(rounded)
}

func formatRatio(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// markdown lays out a header and its rows, with numbers to the right.
func markdown(lines [][]string) string {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width-1) + ":"
		if i < 2 || lines[0][i] == baselineColumn {
			rule[i], widths[i] = strings.Repeat("-", width), -width // fmt pads on the right
		}
	}
	var table strings.Builder
	for _, line := range slices.Insert(lines, 1, rule) {
		for i, text := range line {
			fmt.Fprintf(&table, "| %*s ", widths[i], text)
		}
		table.WriteString("|\n")
	}
	return table.String()
}
