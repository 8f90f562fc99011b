package recordio

import (
	"bytes"
	"slices"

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
	columns map[string]int // their places, by name
	widths  []int          // they only grow, as rows are printed before the next is known

	// These are of the latest record, and are kept for their memory.
	compact []byte
	decoder jsontext.Decoder
	members []member
	row     []cell
}

type member struct{ name, value []byte }

type cell struct {
	text  []byte
	width int
}

func (t *table) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	if err := t.readMembers(record.Value, show); err != nil {
		return nil, err
	}
	var heading []cell
	if slices.ContainsFunc(t.members, func(m member) bool { _, known := t.columns[string(m.name)]; return !known }) {
		if t.columns != nil {
			out = append(out, '\n')
		}
		heading = t.begin()
	}
	clear(t.row)
	for _, m := range t.members {
		place := t.columns[string(m.name)]
		t.row[place] = t.fit(place, m.value)
	}
	if heading != nil {
		out = append(t.appendRow(out, heading), '\n')
	}
	return t.appendRow(out, t.row), nil
}

// begin makes a column of each member, and returns the heading.
func (t *table) begin() (heading []cell) {
	slices.SortFunc(t.members, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	t.columns, t.widths, t.row = map[string]int{}, make([]int, len(t.members)), make([]cell, len(t.members))
	for place, m := range t.members {
		t.columns[string(m.name)] = place
		heading = append(heading, t.fit(place, m.name))
	}
	return heading
}

// fit widens a column for a text.
func (t *table) fit(place int, text []byte) cell {
	width := len(text)
	if slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' }) {
		width = uniseg.StringWidth(string(text))
	}
	t.widths[place] = max(t.widths[place], min(width, maxColumnWidth))
	return cell{text, width}
}

func (t *table) appendRow(out []byte, row []cell) []byte {
	const gap = 2
	padding := 0
	for i, c := range row {
		if len(c.text) > 0 {
			for ; padding > 0; padding-- {
				out = append(out, ' ')
			}
			out = append(out, c.text...)
		}
		padding += max(t.widths[i]-c.width, 0) + gap
	}
	return out
}

// readMembers takes an object's members as they are to be shown.
func (t *table) readMembers(value []byte, show showing) (err error) {
	if t.compact, err = appendSorted(t.compact[:0], value, show); err != nil {
		return err
	}
	if jsontext.Value(t.compact).Kind() != '{' {
		return unfitError{errNotObject}
	}
	t.members = t.members[:0]
	t.decoder.Reset(bytes.NewBuffer(t.compact), jsontext.AllowDuplicateNames(true)) // it was just checked
	// What the decoder returns lasts only until its next read.
	lasting := func(read []byte) []byte {
		end := int(t.decoder.InputOffset())
		return cellText(t.compact[end-len(read) : end])
	}
	return eachMember(&t.decoder, func(quoted []byte) error {
		name := lasting(quoted)
		value, err := t.decoder.ReadValue()
		t.members = append(t.members, member{name, lasting(value)})
		return err
	})
}

// cellText is JSON text, less the quotes of a string that needs none.
func cellText(value jsontext.Value) []byte {
	if value.Kind() == '"' && len(value) > len(`""`) && !bytes.ContainsRune(value, '\\') {
		return value[1 : len(value)-1]
	}
	return value
}
