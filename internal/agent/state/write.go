package state

import (
	"bytes"
	"slices"
	"strings"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
)

// NotePrefix begins the key of a record that is no write, such as a feed's place. The fold
// passes over it.
const NotePrefix = "#"

// A Write is one record of a state topic; docs/data-format.md has the format.
type Write struct {
	// Node is a canonical URI.
	Node, Lane string
	// Keyed is set for a map lane, which alone has a Key.
	Keyed bool
	// Key and Value are canonical Recon. An empty Value empties a value lane.
	Key, Value string
	Remove     bool
}

// Record returns the record, which is a tombstone if the write leaves nothing to keep.
func (w Write) Record() client.Record { return w.RecordIn(new([]byte)) }

// RecordIn is Record in a buffer's memory, which it grows if need be.
func (w Write) RecordIn(memory *[]byte) client.Record {
	*memory = slices.Grow((*memory)[:0], len(w.Node)+len(w.Lane)+len(w.Key)+len(w.Value)+2)
	buffer := append(append(append(*memory, w.Node...), ' '), w.Lane...)
	if w.Keyed {
		buffer = append(append(buffer, ' '), w.Key...)
	}
	n := len(buffer)
	if w.Remove || !w.Keyed && w.Value == "" {
		return client.Record{Key: buffer}
	}
	return client.Record{Key: buffer[:n:n], Value: append(buffer, w.Value...)[n:]}
}

// An update is a record that has been read, and fits its type.
type update struct {
	table *table
	cell  string
	// entry is set for a map lane, and value for a value lane.
	entry  *entry
	value  string
	remove bool
}

// A decoder reads one type's records. It needs no lock.
type decoder struct {
	of      *agentType
	scratch []byte
	skipped int
}

// decode reports whether a record changes anything. Compaction tells keys apart by their bytes, so
// only a canonical key counts; and it keeps no value from before a bad one, so neither does the fold.
func (d *decoder) decode(record *client.Record) (u update, ok bool) {
	if bytes.HasPrefix(record.Key, []byte(NotePrefix)) {
		return u, false
	}
	if u, ok = d.decodeKey(string(record.Key)); !ok {
		d.skipped++
		return u, false
	}
	text := string(record.Value)
	value, err := recon.Parse(text)
	if err != nil {
		d.skipped++
	}
	if u.remove = record.Value == nil || err != nil; u.remove {
		return u, true
	}
	if d.scratch = recon.Append(d.scratch[:0], value); string(d.scratch) != text {
		text = string(d.scratch)
	}
	if u.entry != nil {
		u.entry.value = text
	} else {
		u.value = text
	}
	return u, true
}

func (d *decoder) decodeKey(text string) (u update, ok bool) {
	node, text, _ := strings.Cut(text, " ")
	name, text, keyed := strings.Cut(text, " ")
	l := d.of.lanes[name]
	if l == nil || !l.Stored() || l.Kind.Keyed() != keyed || !d.of.Node.Matches(node) || spec.Canonical(node) != node {
		return u, false
	}
	u = update{table: l.table, cell: l.cellOf(node)}
	if !keyed {
		return u, true
	}
	text = strings.Clone(text) // the entry is not to keep the node's URI alive
	key, err := recon.Parse(text)
	d.scratch = recon.Append(d.scratch[:0], key)
	u.entry = &entry{key: key.Key(), keyText: text}
	return u, err == nil && string(d.scratch) == text
}
