package avro

import (
	"cmp"
	"slices"
)

// A fieldPlan is one of three: a field of both records, one that only the writer has, or a reader's default.
type fieldPlan struct {
	name     string // in errors
	position int    // in the reader's record, or -1
	value    *plan
	skipped  *node
	constant *constant
}

// A constant is a reader's default. Its JSON is made once all plans are whole.
type constant struct {
	plan *plan
	json []byte
}

// record lists the writer's fields in their order, with each default as near its place as that allows.
func (r *resolver) record(p *plan) *fault {
	positions, missing, f := r.pairFields(p.writer, p.reader)
	if f != nil {
		return f
	}
	for i, written := range p.writer.fields {
		position := positions[i]
		if position < 0 {
			p.fields = append(p.fields, fieldPlan{name: written.name, position: -1, skipped: written.typ})
			continue
		}
		for len(missing) > 0 && missing[0].position < position {
			p.fields, missing = append(p.fields, missing[0]), missing[1:]
		}
		read := p.reader.fields[position]
		value, f := r.resolve(written.typ, read.typ)
		if f != nil {
			return f.inField(read.name)
		}
		p.fields = append(p.fields, fieldPlan{name: read.name, position: position, value: value})
	}
	p.fields = append(p.fields, missing...)

	var order []int
	for i, f := range p.fields {
		if f.position >= 0 {
			order = append(order, i)
		}
	}
	byPosition := func(a, b int) int { return cmp.Compare(p.fields[a].position, p.fields[b].position) }
	if !slices.IsSortedFunc(order, byPosition) {
		slices.SortFunc(order, byPosition)
		p.order = order
	}
	return nil
}

// pairFields returns the reader's position for each of the writer's fields, or -1, and the reader's other fields.
func (r *resolver) pairFields(writer, reader *node) (positions []int, missing []fieldPlan, f *fault) {
	positions = slices.Repeat([]int{-1}, len(writer.fields))
	for position, read := range reader.fields {
		r.steps += 1 + len(read.aliases)
		source, found := writer.index[read.name]
		for _, alias := range read.aliases {
			i, written := writer.index[alias]
			if _, taken := reader.index[alias]; !written || taken || found && i == source {
				continue
			}
			if found || positions[i] >= 0 {
				return nil, nil, faultf("its alias %s makes it unclear which of the writer's fields goes where; remove the alias", alias).inField(read.name)
			}
			source, found = i, true
		}
		if found {
			positions[source] = position
			continue
		}
		fallback, f := r.constant(read)
		if f != nil {
			return nil, nil, f.inField(read.name)
		}
		missing = append(missing, fieldPlan{name: read.name, position: position, constant: fallback})
	}
	return positions, missing, nil
}

func (r *resolver) constant(read *field) (c *constant, f *fault) {
	if read.fallback == nil {
		return nil, faultf("the writer lacks this field, and the reader has no default for it")
	}
	if c = r.defaults[read]; c == nil {
		c = new(constant)
		r.defaults[read] = c
		c.plan, f = r.resolve(read.typ, read.typ)
	}
	return c, f
}
