package avro

// skip checks one value and moves past it.
func (c *cursor) skip(t *node) {
	switch t.kind {
	case nullKind:
	case booleanKind:
		c.boolean()
	case intKind, longKind:
		c.integer(t.kind)
	case floatKind, doubleKind:
		c.number(t.kind)
	case bytesKind, fixedKind:
		c.blob(t)
	case stringKind:
		c.text(c.sized())
	case enumKind:
		c.choice(t, len(t.symbols))
	case unionKind:
		if i := c.choice(t, len(t.branches)); i >= 0 {
			c.skip(t.branches[i])
		}
	case recordKind:
		c.skipFields(t)
	case arrayKind, mapKind:
		c.skipItems(t)
	}
}

func (c *cursor) skipFields(t *node) {
	if !c.enter(len(t.fields)) {
		return
	}
	for rest := t.fields; len(rest) > 0; rest = rest[1:] {
		if rest = rest[c.skim(rest):]; len(rest) == 0 {
			break
		}
		if c.skip(rest[0].typ); c.err != nil {
			c.err = c.err.inField(rest[0].name)
			return
		}
	}
	c.depth--
}

func (c *cursor) skipItems(t *node) {
	if !c.enter(0) {
		return
	}
	var b block
	for i := 0; c.more(&b); i++ {
		var key string
		if t.kind == mapKind {
			if key = c.text(c.sized()); c.err != nil {
				return
			}
		}
		if c.skip(t.items); c.err != nil {
			c.err = c.err.inElement(t, i, key)
			return
		}
	}
	c.depth--
}
