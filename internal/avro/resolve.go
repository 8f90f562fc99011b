package avro

import (
	"slices"
	"unsafe"
)

// Two recursive schemas can pair their types in far more ways than either has types.
const (
	maxPlanSteps = 1 << 20
	maxPlanDepth = 4 * maxDepth
)

// A plan says how a value of the writer's type becomes the JSON of the reader's.
type plan struct {
	writer, reader *node
	tagged         bool // the reader's union takes the value as its branch inner.reader

	inner    *plan // for the items of an array or a map, too
	branches []*plan
	symbols  []string // the reader's, for each of the writer's
	fields   []fieldPlan
	order    []int // of the fields in the JSON, if that is not the order of reading
}

// CheckCompatibility says why reader cannot read all that writer can write, or returns nil.
func CheckCompatibility(writer, reader *Schema) error {
	_, f := newResolver(Plain).resolve(writer.root, reader.root)
	return f.asError()
}

// resolver applies the specification's rules of schema resolution.
type resolver struct {
	unions       Unions
	plans        map[[2]*node]*plan
	defaults     map[*field]*constant
	steps, depth int
}

func newResolver(unions Unions) *resolver {
	return &resolver{unions: unions, plans: map[[2]*node]*plan{}, defaults: map[*field]*constant{}}
}

// size estimates the memory of the plans.
func (r *resolver) size() int {
	return len(r.plans)*int(unsafe.Sizeof(plan{})) + r.steps*int(unsafe.Sizeof(fieldPlan{}))
}

func (r *resolver) resolve(writer, reader *node) (*plan, *fault) {
	if r.steps > maxPlanSteps || r.depth > maxPlanDepth {
		return nil, limitf("matching the two schemas takes more than %d steps or %d levels; make them more alike", maxPlanSteps, maxPlanDepth)
	}
	if p := r.plans[[2]*node{writer, reader}]; p != nil {
		return p, nil
	}
	p := &plan{writer: writer, reader: reader}
	r.plans[[2]*node{writer, reader}] = p
	r.steps++
	r.depth++
	f := r.fill(p)
	r.depth--
	return p, f
}

func (r *resolver) fill(p *plan) (f *fault) {
	writer, reader := p.writer, p.reader
	switch {
	case writer.kind == unionKind:
		r.steps += len(writer.branches)
		p.branches = make([]*plan, len(writer.branches))
		for i := 0; i < len(p.branches) && f == nil; i++ {
			p.branches[i], f = r.resolve(writer.branches[i], reader)
		}
		return f
	case reader.kind == unionKind:
		branch := r.branchFor(writer, reader)
		if branch == nil {
			return faultf("the writer's %s matches no branch of the reader's union %s", writer, reader)
		}
		if p.inner, f = r.resolve(writer, branch); f == nil {
			p.tagged = r.unions == Tagged && branch.kind != nullKind
		}
		return f
	case writer.kind != reader.kind && !writer.kind.promotes(reader.kind):
		return faultf("the writer's %s cannot be read as %s", writer, reader)
	case writer.kind.named() && r.likeness(writer, reader) == unlike:
		return faultf("the writer's %s cannot be read as %s, which needs the same name or an alias", writer, reader)
	case writer.size != reader.size:
		return faultf("the writer's %s has %d bytes, and the reader's %d", writer, writer.size, reader.size)
	case writer.precision > 0 && reader.precision > 0 && writer.logical != reader.logical:
		return faultf("the writer's decimal(%d,%d) cannot be read as decimal(%d,%d)", writer.precision, writer.scale, reader.precision, reader.scale)
	case writer.unit != "" && reader.unit != "" && writer.unit != reader.unit:
		return faultf("the writer's %s would be read as %s; add a new field for the new unit", writer.unit, reader.unit)
	}
	r.steps += len(writer.index)
	switch writer.kind {
	case recordKind:
		return r.record(p)
	case enumKind:
		return r.enum(p)
	case arrayKind, mapKind:
		if p.inner, f = r.resolve(writer.items, reader.items); f != nil {
			return f.in("[]")
		}
	}
	return nil
}

func (r *resolver) enum(p *plan) *fault {
	p.symbols = slices.Clone(p.writer.symbols)
	for i, symbol := range p.symbols {
		if _, known := p.reader.index[symbol]; known {
			continue
		}
		if p.reader.fallback == "" {
			return faultf("the reader's %s lacks the writer's symbol %s, and has no default", p.reader, symbol)
		}
		p.symbols[i] = p.reader.fallback
	}
	return nil
}

// likeness ranks how well a reader's type suits a writer's.
type likeness uint8

const (
	unlike likeness = iota
	promoted
	sameShortName
	sameName
)

func (r *resolver) likeness(writer, reader *node) likeness {
	r.steps += 1 + len(reader.aliases)
	writerSpace, writerShort := splitName(writer.name)
	readerSpace, readerShort := splitName(reader.name)
	alike := writerShort == readerShort || slices.Contains(reader.aliases, writerShort)
	switch {
	case writer.kind.promotes(reader.kind):
		return promoted
	case writer.kind != reader.kind:
		return unlike
	case alike && writerSpace == readerSpace || slices.Contains(reader.aliases, writer.name):
		return sameName
	case alike:
		return sameShortName
	}
	return unlike
}

// branchFor returns the first of the union's branches that suit the writer's type best, or nil.
func (r *resolver) branchFor(writer, union *node) (best *node) {
	if i, ok := union.index[writer.name]; ok && union.branches[i].kind == writer.kind && union.branches[i].size == writer.size {
		return union.branches[i]
	}
	rank := unlike
	for _, branch := range union.branches {
		if l := r.likeness(writer, branch); l > rank && branch.size == writer.size {
			best, rank = branch, l
		}
	}
	return best
}
