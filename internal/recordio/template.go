package recordio

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/leatstream/leat/client"
)

// A Template is a Layout that a user wrote.
type Template []part

var _ Layout = Template{}

// A part is literal text, then a field of the record.
type part struct {
	text  string
	field field
}

type field int

const (
	noField field = iota - 1
	keyField
	valueField
	offsetField
	partitionField
	timeField
)

const timeLayout = "2006-01-02T15:04:05.000Z"

// ParseTemplate reads text in which {{key}}, {{value}}, {{offset}},
// {{partition}} and {{time}} stand for a record's fields. As in Handlebars,
// three braces do as well as two.
func ParseTemplate(text string) (Template, error) {
	names := []string{keyField: "key", valueField: "value", offsetField: "offset", partitionField: "partition", timeField: "time"}
	var template Template
	from := 0
	for _, at := range regexp.MustCompile(`\{\{\{[^{}]*\}\}\}|\{\{[^{}]*\}\}`).FindAllStringIndex(text, -1) {
		placeholder := text[at[0]:at[1]]
		named := field(slices.Index(names, strings.Trim(placeholder, "{ }")))
		if named == noField {
			return nil, fmt.Errorf("a record has no %s; choose from {{%s}}", placeholder, strings.Join(names, "}}, {{"))
		}
		template = append(template, part{text[from:at[0]], named})
		from = at[1]
	}
	if from < len(text) {
		template = append(template, part{text[from:], noField})
	}
	return template, nil
}

func (t Template) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	for _, part := range t {
		out = append(out, part.text...)
		switch part.field {
		case keyField:
			out = appendKey(out, record.Key, show)
		case valueField:
			out = show.text(out, record.Value)
		case offsetField:
			out = strconv.AppendInt(out, record.Offset, 10)
		case partitionField:
			out = strconv.AppendInt(out, int64(record.Partition), 10)
		case timeField:
			out = record.Time.UTC().AppendFormat(out, timeLayout)
		}
	}
	return out, nil
}

func appendKey(out, key []byte, show showing) []byte {
	if key == nil {
		return append(out, "null"...)
	}
	return show.text(out, key)
}
