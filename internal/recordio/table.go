package recordio

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rivo/uniseg"

	"github.com/leatstream/leat/client"
)

// maxColumnWidth keeps one long cell from pushing all later rows apart.
const maxColumnWidth = 40

// Table shows each value, a JSON object, as a row. The first one's keys are the
// heading, and one that has other keys begins a new table.
func Table() Layout { return &table{} }

type table struct {
	columns []string
	widths  []int // they only grow, as rows are printed before the next is known
}

func (t *table) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	cells, err := objectCells(record.Value, show)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(cells))
	fresh := slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(t.columns, name) })
	if fresh {
		if t.columns != nil {
			out = append(out, '\n')
		}
		t.columns, t.widths = names, make([]int, len(names))
	}
	row := make([]string, len(t.columns))
	for i, name := range t.columns {
		row[i] = cells[name]
		t.widths[i] = max(t.widths[i], min(max(uniseg.StringWidth(name), uniseg.StringWidth(row[i])), maxColumnWidth))
	}
	if fresh {
		out = append(t.appendRow(out, t.columns), '\n')
	}
	return t.appendRow(out, row), nil
}

func (t *table) appendRow(out []byte, row []string) []byte {
	const gap = 2
	padding := 0
	for i, cell := range row {
		if cell != "" {
			out = append(append(out, strings.Repeat(" ", padding)...), cell...)
			padding = 0
		}
		padding += max(t.widths[i]-uniseg.StringWidth(cell), 0) + gap
	}
	return out
}

// objectCells returns an object's members as they are to be shown.
func objectCells(value []byte, show showing) (map[string]string, error) {
	compact, err := appendSorted(nil, value, show)
	if err != nil {
		return nil, err
	}
	if jsontext.Value(compact).Kind() != '{' {
		return nil, unfitError{errNotObject}
	}
	cells := map[string]string{}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(compact))
	return cells, eachMember(decoder, func(quoted []byte) error {
		name := cellText(quoted)
		member, err := decoder.ReadValue()
		cells[name] = cellText(member)
		return err
	})
}

// cellText is JSON text, less the quotes of a string that needs none.
func cellText(value jsontext.Value) string {
	if value.Kind() == '"' && len(value) > len(`""`) && !bytes.ContainsRune(value, '\\') {
		value = value[1 : len(value)-1]
	}
	return string(value)
}
