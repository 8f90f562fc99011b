package avro

import (
	"slices"
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// A form is a way to write a schema out. All but the canonical one choose, order and spell attributes as
// Avro's Java library does, so that a schema is the same whether it comes from a file or from a serializer.
type form uint8

const (
	compactForm    form = iota
	normalForm          // with extra properties sorted
	standaloneForm      // with the types of references defined in place
	canonicalForm       // the specification's Parsing Canonical Form
)

// contentKeys names the attribute that says what a type holds.
var contentKeys = map[kind]string{recordKind: "fields", enumKind: "symbols", fixedKind: "size", arrayKind: "items", mapKind: "values"}

// These attributes are Avro's own, and so never extra properties, even where they mean nothing.
var (
	typeKeys  = []string{"type", "name", "namespace", "doc", "aliases", "fields", "symbols", "size", "items", "values"}
	fieldKeys = []string{"type", "name", "doc", "aliases", "default", "order"}
)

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
	case t.kind.primitive() && t.source == nil:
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
		if p.properties(out, t.source, typeKeys); out.Len() == 1 {
			return p.String(t.name)
		}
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
	p.doc(out, t.source)
	p.Set(out, contentKeys[t.kind], p.contents(t, own))
	if t.kind == enumKind {
		p.copy(out, t.source, "default")
	}
	p.properties(out, t.source, typeKeys)
	p.aliases(out, t.aliases)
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
		p.doc(out, f.source)
		p.copy(out, f.source, "default")
		if order := strings.ToLower(f.source.Get("order").Text()); order != "" && order != "ascending" && p.form != canonicalForm {
			p.Set(out, "order", p.String(order))
		}
		p.aliases(out, f.aliases)
		p.properties(out, f.source, fieldKeys)
		p.Push(fields, out)
	}
	return fields
}

func (p *printer) doc(out, source *jsontree.Node) {
	if source.Get("doc").Kind() != jsontree.Null {
		p.copy(out, source, "doc")
	}
}

func (p *printer) aliases(out *jsontree.Node, aliases []string) {
	if len(aliases) == 0 || p.form == canonicalForm {
		return
	}
	list := p.Array()
	for _, alias := range aliases {
		p.Push(list, p.String(alias))
	}
	p.Set(out, "aliases", list)
}

// respelt copies a value, with its fractions in Java's spelling.
func (p *printer) respelt(value *jsontree.Node) *jsontree.Node {
	switch value.Kind() {
	case jsontree.Number:
		return p.Number(javaSpelling(value.Text()))
	case jsontree.Array:
		out := p.Array()
		for _, member := range value.Members() {
			p.Push(out, p.respelt(member.Value))
		}
		return out
	case jsontree.Object:
		out := p.Object()
		for _, member := range value.Members() {
			p.Set(out, member.Key, p.respelt(member.Value))
		}
		return out
	}
	return value
}

// copy passes on attributes, unless the form is canonical.
func (p *printer) copy(out, source *jsontree.Node, keys ...string) {
	for _, key := range keys {
		if value := source.Get(key); value != nil && p.form != canonicalForm {
			p.Set(out, key, p.respelt(value))
		}
	}
}

// properties copies all that out does not have yet, with exceptions.
func (p *printer) properties(out, source *jsontree.Node, except []string) {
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
