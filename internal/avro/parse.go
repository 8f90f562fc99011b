package avro

import (
	"fmt"
	"slices"

	"github.com/leatstream/leat/internal/jsontree"
)

// parser builds the types of a schema and of its references.
type parser struct {
	arena     jsontree.Arena
	named     map[string]*node
	nodes     []*node
	defaulted []*field
	importing bool
	room      int // for more text
}

var primitives = func() (types [stringKind + 1]*node) {
	for k := range stringKind + 1 {
		types[k] = &node{kind: k, name: k.String()}
	}
	return types
}()

// references reads each text once, though two references may have brought it.
func (p *parser) references(texts []string) error {
	p.importing = true
	seen := map[string]bool{}
	for _, text := range texts {
		if seen[text] {
			continue
		}
		seen[text] = true
		if _, err := p.document(text); err != nil {
			return fmt.Errorf("in a referenced schema: %w", err)
		}
	}
	p.importing = false
	return nil
}

func (p *parser) document(text string) (*node, error) {
	if p.room -= len(text); p.room < 0 {
		return nil, ErrSchemaTooLarge
	}
	source, err := p.arena.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	root, f := p.parse(source, "")
	return root, f.asError()
}

func (p *parser) parse(source *jsontree.Node, namespace string) (*node, *fault) {
	switch source.Kind() {
	case jsontree.String:
		return p.lookUp(source.Text(), namespace)
	case jsontree.Array:
		return p.union(source, namespace)
	case jsontree.Object:
		return p.definition(source, namespace)
	}
	return nil, faultf("a type must be a name, an object or an array, not %s", source.Kind())
}

func (p *parser) lookUp(name, namespace string) (*node, *fault) {
	k := slices.Index(kindNames, name)
	if k >= 0 && kind(k).primitive() {
		return primitives[k], nil
	}
	full := qualify(name, namespace)
	if t := p.named[full]; t != nil {
		return t, nil
	}
	if t := p.named[name]; t != nil { // one with no namespace
		if p.importing {
			p.named[full] = t // or a later type of that name would take its place in the standalone form
		}
		return t, nil
	}
	if k >= 0 && kind(k) != unionKind {
		return nil, faultf(`%q is not a type by itself; write {"type":%[1]q, …} in its place`, name)
	}
	return nil, faultf("the type %.128q is unknown; define it before its first use, or add a reference to its schema", name)
}

func (p *parser) newNode(k kind, source *jsontree.Node) *node {
	t := &node{kind: k, name: k.String(), logical: logicalOf(k, source), source: source, imported: p.importing}
	p.nodes = append(p.nodes, t)
	return t
}

func (p *parser) definition(source *jsontree.Node, namespace string) (*node, *fault) {
	name, f := attribute(source, "type", jsontree.String)
	if f != nil {
		return nil, f
	}
	k := slices.Index(kindNames[:unionKind], name.Text())
	if name.Text() == "error" { // a protocol's word for a record
		k = int(recordKind)
	} else if k < 0 {
		return p.lookUp(name.Text(), namespace)
	}
	t := p.newNode(kind(k), source)
	if t.kind.named() {
		if f := p.define(t, namespace); f != nil {
			return nil, f
		}
	}
	switch t.kind {
	case recordKind:
		f = p.record(t)
	case enumKind:
		f = p.enum(t)
	case fixedKind:
		var ok bool
		if t.size, ok = count(source.Get("size")); !ok || t.size > maxValueSize {
			f = faultf(`%s needs a "size" from 0 to %d`, t, maxValueSize)
		}
	case arrayKind, mapKind:
		key := contentKeys[t.kind]
		if source.Get(key) == nil {
			return nil, faultf("the %s has no %q", t, key)
		}
		t.items, f = p.parse(source.Get(key), namespace)
	}
	return t, f
}

// define names a type before its contents are read, since they may refer to it.
func (p *parser) define(t *node, namespace string) (f *fault) {
	if t.name, f = fullName(t.source, namespace); f != nil {
		return f
	}
	own, short := splitName(t.name)
	if slices.Contains(kindNames[:stringKind+1], short) {
		return faultf("%q is a primitive type, and cannot name another", short)
	}
	if p.named[t.name] != nil {
		return faultf("the type %s is defined twice; after the first time, give only its name", t.name)
	}
	p.named[t.name] = t
	t.aliases, f = aliasesOf(t.source, own)
	return f
}
