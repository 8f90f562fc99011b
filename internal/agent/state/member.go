package state

// A member is a value's entry in a join. The value's cell lists them, which spares the
// commonest update, a member's new value, any search of a large map.
type member struct {
	entry
	join *table
	next *member
}

// memberOf returns the place in the cell's list that has, or is to have, its member of a join.
func (c *cell) memberOf(join *table) **member {
	place := &c.members
	for *place != nil && (*place).join != join {
		place = &(*place).next
	}
	return place
}

// leave takes the cell's member of a join off its list, and returns it if there was one.
func (c *cell) leave(join *table) *member {
	place := c.memberOf(join)
	m := *place
	if m != nil {
		*place, m.next = m.next, nil
	}
	return m
}

// joinValue takes a change to a value into one of the join's cells.
func (t *table) joinValue(id string, source *cell, ch change) {
	switch m := *source.memberOf(t); {
	case !ch.has:
		t.remove(id, &source.leave(t).entry)
	case m == nil:
		t.admit(id, source, t.joined(source.id, ch))
	case m.snapshots != t.snapshots:
		source.leave(t)
		t.admit(id, source, entry{key: m.key, keyText: m.keyText, value: ch.new})
	default:
		m.value, ch.entry = ch.new, &m.entry
		t.changed(t.open(id), ch)
	}
}

func (t *table) admit(id string, source *cell, e entry) {
	source.members = &member{entry: e, join: t, next: source.members}
	t.put(id, &source.members.entry)
}
