package feed

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/dotpath"
	"github.com/leatstream/leat/internal/jsontree"
)

// A mapper says which write to a lane a record stands for.
type mapper struct {
	node   spec.Pattern
	lane   spec.Lane
	params int

	arena   jsontree.Arena
	ids     []string
	scratch []byte
}

func newMapper(t spec.Type, l spec.Lane) *mapper {
	return &mapper{node: t.Node, lane: l, params: len(t.Node.Params())}
}

// byKey reports whether a record's key is all that says where it goes.
func (m *mapper) byKey() bool { return m.lane.Feed.ID == nil && m.lane.Feed.Key == nil }

func (m *mapper) write(record *client.Record) (w state.Write, err error) {
	defer m.arena.Reset()
	w = state.Write{Lane: m.lane.Name, Keyed: m.lane.Kind.Keyed(), Remove: record.Value == nil}
	var doc *jsontree.Node
	if !w.Remove {
		doc, err = m.parse(record.Value)
	} else if !m.byKey() {
		err = errors.New(`it is a tombstone, so the feed's "id" or "key" finds nothing in it`)
	}
	if err != nil {
		return w, err
	}
	if w.Node, err = m.nodeOf(record.Key, doc); err != nil {
		return w, err
	}
	if w.Keyed {
		if w.Key, err = m.entryOf(record.Key, doc); err != nil {
			return w, err
		}
	}
	if w.Remove {
		return w, nil
	}
	value := m.lane.Feed.Value.Find(doc)
	if value == nil {
		return w, fmt.Errorf("it has no %q for the value", m.lane.Feed.Value)
	}
	w.Value, err = m.print(value)
	return w, err
}

// parse takes what is not JSON for text, unless it begins as JSON's objects and arrays do or is to have fields.
func (m *mapper) parse(value []byte) (*jsontree.Node, error) {
	doc, err := m.arena.Parse(value)
	if err == nil {
		return doc, nil
	}
	text, start := m.arena.String(string(value)), bytes.TrimLeft(value, " \t\r\n\ufeff")
	if !m.byKey() || m.lane.Feed.Value.Find(text) == nil || !utf8.Valid(value) || len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return nil, err
	}
	return text, nil
}

func (m *mapper) nodeOf(key []byte, doc *jsontree.Node) (string, error) {
	m.ids = m.ids[:0]
	if m.params > 0 && m.lane.Feed.ID == nil {
		if len(key) == 0 {
			return "", errors.New(`it has no key to pick the agent by, and the feed has no "id"`)
		}
		return m.node.Fill(string(key))
	}
	for _, path := range m.lane.Feed.ID {
		id, err := scalar(path, doc, "id")
		if err != nil {
			return "", err
		}
		m.ids = append(m.ids, id.Text())
	}
	return m.node.Fill(m.ids...)
}

func (m *mapper) entryOf(key []byte, doc *jsontree.Node) (string, error) {
	switch path := m.lane.Feed.Key; {
	case path != nil:
		found, err := scalar(*path, doc, "key")
		if err != nil {
			return "", err
		}
		return m.print(found)
	case key == nil:
		return "", errors.New(`it has no key to pick the entry by, and the feed has no "key"`)
	case !utf8.Valid(key):
		return "", errors.New("its key is not UTF-8 text, so it cannot be that of an entry")
	}
	return m.print(m.arena.String(string(key)))
}

func scalar(path dotpath.Path, doc *jsontree.Node, role string) (*jsontree.Node, error) {
	switch found := path.Find(doc); found.Kind() {
	case jsontree.String, jsontree.Number, jsontree.Bool:
		return found, nil
	case jsontree.Missing:
		return nil, fmt.Errorf("it has no %q for the %s", path, role)
	default:
		return nil, fmt.Errorf("its %q is %s, where the %s needs text, a number or a boolean", path, found.Kind(), role)
	}
}

func (m *mapper) print(node *jsontree.Node) (string, error) {
	value, err := recon.FromTree(node)
	m.scratch = recon.Append(m.scratch[:0], value)
	return string(m.scratch), err
}
