package avro

import (
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// add gives the next position in t to a field, a symbol or a branch.
func (t *node) add(what, name string) *fault {
	if _, taken := t.index[name]; taken {
		return faultf("the %s %s appears twice in %s", what, name, t)
	}
	if t.index == nil {
		t.index = map[string]int{}
	}
	t.index[name] = len(t.index)
	return nil
}

func (p *parser) record(t *node) *fault {
	list, f := attribute(t.source, "fields", jsontree.Array)
	if f != nil {
		return f
	}
	namespace, _ := splitName(t.name)
	for i, member := range list.Members() {
		name, f := attribute(member.Value, "name", jsontree.String)
		if f != nil {
			return faultf("field %d of %s must be an object with a \"name\"", i+1, t)
		}
		if f := checkName("field name", name.Text()); f != nil {
			return f
		}
		if f := t.add("field", name.Text()); f != nil {
			return f
		}
		added := &field{name: name.Text(), source: member.Value, fallback: member.Value.Get("default")}
		if f := p.field(added, namespace); f != nil {
			return f.inField(added.name)
		}
		t.fields = append(t.fields, added)
	}
	return nil
}

func (p *parser) field(fd *field, namespace string) (f *fault) {
	if fd.source.Get("type") == nil {
		return faultf(`"type" is missing`)
	}
	if order := fd.source.Get("order"); order != nil && !slices.Contains([]string{"ascending", "descending", "ignore"}, strings.ToLower(order.Text())) {
		return faultf(`"order" must be ascending, descending or ignore`)
	}
	if fd.typ, f = p.parse(fd.source.Get("type"), namespace); f != nil {
		return f
	}
	if fd.fallback != nil {
		p.defaulted = append(p.defaulted, fd)
	}
	fd.aliases, f = aliasesOf(fd.source, "")
	return f
}

func (p *parser) enum(t *node) (f *fault) {
	if t.symbols, f = texts(t.source, "symbols"); f != nil {
		return f
	}
	for _, symbol := range t.symbols {
		if f := checkName("symbol", symbol); f != nil {
			return f
		}
		if f := t.add("symbol", symbol); f != nil {
			return f
		}
	}
	if fallback := t.source.Get("default"); fallback != nil {
		if _, ok := t.index[fallback.Text()]; !ok || fallback.Kind() != jsontree.String {
			return faultf("the default of %s must be one of its symbols", t)
		}
		t.fallback = fallback.Text()
	}
	return nil
}

func (p *parser) union(source *jsontree.Node, namespace string) (*node, *fault) {
	t := p.newNode(unionKind, source)
	for _, member := range source.Members() {
		branch, f := p.parse(member.Value, namespace)
		if f != nil {
			return nil, f
		}
		if branch.kind == unionKind {
			return nil, faultf("a union cannot hold another union; list all the branches in one")
		}
		t.branches = append(t.branches, branch)
		if f := t.add("branch", branch.name); f != nil {
			return nil, f
		}
	}
	t.sortBranches()
	return t, nil
}
