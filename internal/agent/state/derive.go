package state

import (
	"slices"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
)

// A derivation says how a join or a reduction comes from another table.
type derivation struct {
	source *table
	// takes is the pattern of the IDs of the source's cells that count.
	takes spec.Pattern
	// id and member make this table's cell ID, and a join's node URI, of such an ID.
	id, member template
	reduce     spec.Reduction
}

// follow takes in a change to one of the source's cells.
func (t *table) follow(source *cell, ch change) {
	for i, term := range t.takes {
		if !term.Param && term.Text != part(source.id, i) {
			return
		}
	}
	id := t.id.fill(source.id)
	switch {
	case t.reduce != "":
		t.count(t.open(id), ch)
	case ch.entry == nil:
		t.joinValue(id, source, ch)
	case ch.has:
		t.put(id, new(t.joined(source.id, ch)))
	default:
		t.remove(id, new(t.joined(source.id, ch)))
	}
}

// stopFollowing leaves the source with nothing that keeps this table alive.
func (t *table) stopFollowing() {
	t.source.derived = slices.DeleteFunc(t.source.derived, func(other *table) bool { return other == t })
	if t.keyed && !t.source.keyed {
		for _, c := range t.source.cells.items {
			c.leave(t)
		}
	}
}

// joined returns a join's entry. Its key is always text, which every client can read: the node's
// URI and, for a map's entry, a slash and the key's text, or a # and the Recon of any other key.
func (t *table) joined(sourceID string, ch change) entry {
	var separator, inner string
	if ch.entry != nil {
		separator, inner = "#", ch.entry.keyText
		if text, isText := ch.entry.key.Text(); isText {
			separator, inner = "/", text
		}
	}
	key := "/" + t.member.fill(sourceID) + separator + inner
	keyText := string(recon.AppendText(make([]byte, 0, 128), key))
	if len(keyText) == len(key)+len(`""`) { // nothing is escaped, so one copy does for both
		key = keyText[1 : len(keyText)-1]
	}
	return entry{key: recon.Text(key).Key(), keyText: keyText, value: ch.new}
}

func (t *table) count(c *cell, ch change) {
	if c.total == nil {
		c.total = &total{table: t, reducer: newReducer(t.reduce)}
	}
	c.total.take(ch)
	if !c.total.stale {
		c.total.stale = true
		t.store.stale = append(t.store.stale, c)
	}
}

// publish gives a reduction its new value. One without members has none, so that no join lists it.
func (t *table) publish(c *cell) {
	value := c.total.result()
	if c.total.members == 0 {
		c.total, value = nil, ""
	}
	switch {
	case t.shown(value) != t.shown(c.value):
		t.set(c, value)
	case value != c.value:
		t.setQuietly(c, value)
	default:
		t.dropIfUnused(c)
	}
}

// shown is what clients see of a value.
func (t *table) shown(value string) string {
	if value == "" && (t.reduce == spec.Sum || t.reduce == spec.Count) {
		return "0"
	}
	return value
}
