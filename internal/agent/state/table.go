package state

import (
	"strings"

	"github.com/google/btree"

	"github.com/leatstream/leat/internal/agent/recon"
)

// A table is the content of one lane for all agents of a type. A cell's ID is the values of the
// parameters that tell it from the others, with slashes between them.
type table struct {
	store *Store
	keyed bool
	cells shrinkingMap[*cell]
	// size counts the cells' values or entries.
	size      int
	snapshots uint64
	derived   []*table
	derivation
}

// A cell exists only while it has content or links.
type cell struct {
	id string
	// value is canonical Recon, and empty if there is none.
	value   string
	entries *btree.BTreeG[*entry]
	total   *total
	links   map[*link]struct{}
	members *member
}

// An entry of a map may change only until a snapshot shares it.
type entry struct {
	key            recon.Key
	keyText, value string
	// snapshots is how many its table had given when the entry was added.
	snapshots uint64
}

const treeDegree = 16

var spareEntryNodes = btree.NewFreeListG[*entry](btree.DefaultFreeListSize)

func inKeyOrder(a, b *entry) bool { return a.key.Compare(b.key) < 0 }

// A change is what happened to a value, or to the entry with a key.
type change struct {
	entry    *entry
	had, has bool
	old, new string
}

func (t *table) open(id string) *cell {
	c := t.cells.get(id)
	if c == nil {
		c = &cell{id: strings.Clone(id)}
		t.cells.put(c.id, c)
	}
	return c
}

func (t *table) dropIfUnused(c *cell) {
	if c.value == "" && c.entries == nil && c.total == nil && c.links == nil {
		t.cells.delete(c.id)
	}
}

// set has an event go out even if the value is the same, as Swim does.
func (t *table) set(c *cell, value string) {
	t.store.news.post(c, change{has: true, had: true, new: t.shown(value)})
	t.setQuietly(c, value)
}

func (t *table) setQuietly(c *cell, value string) {
	old := c.value
	if c.value = value; old != "" || value != "" {
		t.passOn(c, change{had: old != "", has: value != "", old: old, new: value})
	}
	t.dropIfUnused(c)
}

func (t *table) put(id string, e *entry) {
	c := t.open(id)
	if c.entries == nil {
		c.entries = btree.NewWithFreeListG(treeDegree, inKeyOrder, spareEntryNodes)
	}
	e.snapshots = t.snapshots
	ch := change{entry: e, has: true, new: e.value}
	if old, had := c.entries.ReplaceOrInsert(e); had {
		ch.had, ch.old = true, old.value
	}
	t.changed(c, ch)
}

func (t *table) remove(id string, e *entry) {
	c := t.cells.get(id)
	if c == nil || c.entries == nil {
		return
	}
	old, had := c.entries.Delete(e)
	if !had {
		return
	}
	if c.entries.Len() == 0 {
		c.entries = nil
	}
	t.changed(c, change{entry: old, had: true, old: old.value})
	t.dropIfUnused(c)
}

func (t *table) changed(c *cell, ch change) {
	t.store.news.post(c, ch)
	t.passOn(c, ch)
}

func (t *table) passOn(c *cell, ch change) {
	t.size += ch.growth()
	for _, derived := range t.derived {
		derived.follow(c, ch)
	}
}

// key is empty for a value.
func (ch change) key() string {
	if ch.entry == nil {
		return ""
	}
	return ch.entry.keyText
}

func (ch change) growth() int {
	switch {
	case ch.has == ch.had:
		return 0
	case ch.has:
		return 1
	}
	return -1
}

// contents yields everything in the table, as the change that added it.
func (t *table) contents(yield func(in *cell, added change) bool) {
	for _, c := range t.cells.items {
		more := c.value == "" || yield(c, change{has: true, new: c.value})
		if c.entries != nil {
			c.entries.Ascend(func(e *entry) bool {
				more = yield(c, change{entry: e, has: true, new: e.value})
				return more
			})
		}
		if !more {
			return
		}
	}
}

func (t *table) snapshot(id string) Snapshot {
	s := Snapshot{Keyed: t.keyed}
	if c := t.cells.get(id); c != nil && c.entries != nil {
		t.snapshots++
		s.entries = c.entries.Clone() // lazily: the two share nodes until one is written
	} else if c != nil {
		s.Value = c.value
	}
	s.Value = t.shown(s.Value)
	return s
}
