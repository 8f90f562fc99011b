package recordio

import "github.com/leatstream/leat/client"

// A Position appends where a reader is after the latest record, as text that needs no escaping.
type Position func(out []byte) ([]byte, error)

// PositionedJSONLines is JSONLines with one more member, "position".
func PositionedJSONLines(position Position) Layout { return &positioned{position: position} }

type positioned struct {
	jsonLines
	position Position
}

func (p *positioned) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	out, _ = p.jsonLines.appendRecord(out, record, show) // it takes any record
	out, err := p.position(append(out[:len(out)-len("}")], `,"position":"`...))
	return append(out, `"}`...), err
}

// Events shows records as server-sent events, each with its position as the ID and its
// JSON line as the data. Their delimiter is two newlines.
func Events(position Position) Layout { return &events{position: position} }

type events struct {
	jsonLines
	position Position
}

func (e *events) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	out, err := e.position(append(out, "id: "...))
	if err != nil {
		return nil, err
	}
	return e.jsonLines.appendRecord(append(out, "\ndata: "...), record, show)
}
