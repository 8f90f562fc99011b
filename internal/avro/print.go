package avro

import (
	"slices"
	"strconv"

	"github.com/leatstream/leat/internal/jsontree"
)

// A form is a way to write a schema out. All but the canonical one order attributes as Avro's Java
// library does, so that a schema is the same whether it comes from a file or from a serializer.
type form uint8

const (
	compactForm    form = iota
	normalForm          // with extra properties sorted
	standaloneForm      // with the types of references defined in place
	canonicalForm       // the specification's Parsing Canonical Form
)

// contentKeys names the attribute that says what a type holds.
var contentKeys = map[kind]string{recordKind: "fields", enumKind: "symbols", fixedKind: "size", arrayKind: "items", mapKind: "values"}

func (f form) print(root *node, limit int) (string, error) {
	p := printer{form: f, defined: map[*node]bool{}}
	text, err := jsontree.Append(nil, p.node(root, ""), limit)
	return string(text), err
}

type printer struct {
	jsontree.Arena
	form    form
	defined map[*node]bool
}

func (p *printer) node(t *node, namespace string) *jsontree.Node {
	switch {
	case t.kind == unionKind:
		branches := p.Array()
		for _, branch := range t.branches {
			p.Push(branches, p.node(branch, namespace))
		}
		return branches
	case t.kind.primitive() && (t.source.Len() <= 1 || p.form == canonicalForm):
		return p.String(t.name)
	case t.kind.named() && (p.defined[t] || t.imported && p.form < standaloneForm):
		if own, short := splitName(t.name); own == namespace && p.form != canonicalForm {
			return p.String(short)
		}
		return p.String(t.name)
	}
	out := p.Object()
	if p.form == canonicalForm && t.kind.named() {
		p.Set(out, "name", p.String(t.name))
	}
	p.Set(out, "type", p.String(t.kind.String()))
	p.copy(out, t.source, "type")
	if !t.kind.named() {
		if t.items != nil {
			p.Set(out, contentKeys[t.kind], p.node(t.items, namespace))
		}
		p.properties(out, t.source)
		return out
	}
	p.defined[t] = true
	own, short := splitName(t.name)
	if p.form != canonicalForm {
		p.Set(out, "name", p.String(short))
		if own != namespace {
			p.Set(out, "namespace", p.String(own))
		}
	}
	p.copy(out, t.source, "doc")
	p.Set(out, contentKeys[t.kind], p.contents(t, own))
	p.copy(out, t.source, "default")
	p.properties(out, t.source, "namespace", "aliases")
	p.copy(out, t.source, "aliases")
	return out
}

func (p *printer) contents(t *node, namespace string) *jsontree.Node {
	switch t.kind {
	case fixedKind:
		return p.Number(strconv.Itoa(t.size))
	case enumKind:
		return t.source.Get("symbols")
	}
	fields := p.Array()
	for _, f := range t.fields {
		out := p.Object()
		p.Set(out, "name", p.String(f.name))
		p.Set(out, "type", p.node(f.typ, namespace))
		p.copy(out, f.source, "doc", "default")
		if f.source.Get("order").Text() != "ascending" {
			p.copy(out, f.source, "order")
		}
		p.copy(out, f.source, "aliases")
		p.properties(out, f.source, "order")
		p.Push(fields, out)
	}
	return fields
}

// copy passes on attributes as they were written, unless the form is canonical.
func (p *printer) copy(out, source *jsontree.Node, keys ...string) {
	for _, key := range keys {
		if value := source.Get(key); value != nil && p.form != canonicalForm {
			p.Set(out, key, value)
		}
	}
}

// properties copies all that out does not have yet, with exceptions.
func (p *printer) properties(out, source *jsontree.Node, except ...string) {
	var keys []string
	for _, member := range source.Members() {
		if out.Find(member.Key) < 0 && !slices.Contains(except, member.Key) {
			keys = append(keys, member.Key)
		}
	}
	if p.form == normalForm {
		slices.Sort(keys)
	}
	p.copy(out, source, keys...)
}
