package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

// A printer writes a command's result in the format that -O chose.
type printer struct {
	*app
	format string
}

// addOutputFlag gives a command -O.
func (a *app) addOutputFlag(cmd *cobra.Command) *printer {
	p := &printer{app: a, format: "table"}
	addChoiceFlag(cmd, "output", "O", "print in this `FORMAT`: table (default), json or yaml",
		func(format string) { p.format = format }, "table", "json", "yaml")
	return p
}

// A cell is a value in a table, with the heading of its column.
type cell struct {
	heading string
	value   any
}

// A row is a result that can be shown in a table, as well as in JSON and YAML.
type row interface{ cells() []cell }

// printList prints rows. In place of a table without any, it says ifEmpty.
func printList[Row row](p *printer, rows []Row, ifEmpty string) error {
	if len(rows) == 0 && p.format == "table" {
		p.say("%s", ifEmpty)
		return nil
	}
	return p.print(append([]Row{}, rows...), func(w io.Writer) { writeTable(w, rows) })
}

// print encodes data, unless the format is a table, which is left to table.
func (p *printer) print(data any, table func(io.Writer)) error {
	switch p.format {
	case "json":
		encoder := json.NewEncoder(p.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(data)
	case "yaml":
		encoder := yaml.NewEncoder(p.stdout)
		encoder.SetIndent(2)
		if err := encoder.Encode(data); err != nil {
			return err
		}
		return encoder.Close()
	}
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	table(aligned)
	if err := aligned.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(p.stdout, text.String())
	return err
}

func writeTable[Row row](w io.Writer, rows []Row) {
	for i, row := range rows {
		cells := row.cells()
		if i == 0 {
			fmt.Fprintln(w, strings.Join(convert(cells, func(c cell) string { return strings.ToUpper(c.heading) }), "\t"))
		}
		fmt.Fprintln(w, strings.Join(convert(cells, func(c cell) string { return fmt.Sprint(c.value) }), "\t"))
	}
}

// writeLabelled writes one row as a line for each cell.
func writeLabelled(w io.Writer, row row) {
	for _, cell := range row.cells() {
		fmt.Fprintf(w, "%s:\t%v\n", cell.heading, cell.value)
	}
}

// convert never returns nil, so that an empty list is [] in JSON.
func convert[From, To any](items []From, to func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}
