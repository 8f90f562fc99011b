package state

import "github.com/leatstream/leat/client"

// A Rebuild folds a type's topic afresh, from its beginning, while the store goes on with what it
// had. It is not safe for concurrent use, and one that is given up needs no closing.
type Rebuild struct {
	store   *Store
	decoder decoder
	updates map[slot]update
}

// A slot is where a value or an entry is kept.
type slot struct {
	table     *table
	cell, key string
}

func (u update) slot() slot {
	if u.entry == nil {
		return slot{u.table, u.cell, ""}
	}
	return slot{u.table, u.cell, u.entry.keyText}
}

// Rebuild begins one. Until its Commit, apply none of the type's records to the store.
func (s *Store) Rebuild(typeName string) *Rebuild {
	return &Rebuild{store: s, decoder: decoder{of: s.named(typeName)}, updates: map[slot]update{}}
}

// Apply is as the store's.
func (r *Rebuild) Apply(records []client.Record) (skipped int) {
	r.decoder.skipped = 0
	for i := 0; i < len(records) && r.decoder.of != nil; i++ {
		switch u, ok := r.decoder.decode(&records[i]); {
		case !ok:
		case u.remove || u.entry == nil && u.value == "":
			delete(r.updates, u.slot())
		default:
			r.updates[u.slot()] = u
		}
	}
	return r.decoder.skipped
}

// Commit puts what was folded in the place of the type's state, all at once, and ends the
// rebuild. Links are told only of what differs.
func (r *Rebuild) Commit() {
	if r.decoder.of == nil {
		return
	}
	r.decoder.of.changing.Lock()
	defer r.decoder.of.changing.Unlock()
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	var differences []update
	for _, l := range r.decoder.of.lanes {
		if !l.Stored() {
			continue
		}
		r.store.visit(l.table, func(c *cell, held change) {
			removal := update{table: l.table, cell: c.id, entry: held.entry, remove: true}
			switch u, kept := r.updates[removal.slot()]; {
			case !kept:
				differences = append(differences, removal)
			case u.entry == nil && u.value == held.new, u.entry != nil && u.entry.value == held.new:
				delete(r.updates, removal.slot())
			}
		})
	}
	for _, u := range r.updates {
		differences = append(differences, u)
	}
	r.store.rebuilding = true
	r.store.apply(differences)
	r.store.rebuilding = false
	r.decoder.of, r.updates = nil, nil
}
