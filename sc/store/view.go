package store

import (
	"iter"

	"github.com/google/btree"

	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// A Key names a resource.
type Key struct{ Kind, Name string }

// A resource never changes once it is in a tree: a write replaces it.
type resource struct {
	Key
	value    []byte
	revision uint64
}

type tree = btree.BTreeG[*resource]

func newTree() *tree {
	const degree = 16 // a write copies one node of each level, so nodes are small
	return btree.NewG(degree, func(a, b *resource) bool {
		if a.Kind != b.Kind {
			return a.Kind < b.Kind
		}
		return a.Name < b.Name
	})
}

// A span is the names of one kind from one name up to, but without, another.
type span struct{ kind, from, to string }

const (
	// successor, added to a name, makes the least name above it.
	successor = "\x00"
	// ceiling, added to a prefix, is above every UTF-8 name with that prefix.
	ceiling = "\xff"

	unlimited = -1
)

// A Reader is what resources are read from: a View or a Txn.
type Reader interface {
	// find returns the first resources of a span, by name.
	find(s span, limit int) []*resource
}

// A View is every resource at one revision. It never changes, costs nothing to
// take, and holds up no writer.
type View struct {
	resources *tree
	revision  uint64
	quiet     uint64 // how many quiet transactions have followed that revision
}

// Revision is how many transactions had taken effect, up to the last that was not quiet.
func (v View) Revision() uint64 { return v.revision }

// applied is how many transactions had taken effect. Guards go by it.
func (v View) applied() uint64 { return v.revision + v.quiet }

func (v View) find(s span, limit int) (found []*resource) {
	from, to := &resource{Key: Key{s.kind, s.from}}, &resource{Key: Key{s.kind, s.to}}
	v.resources.AscendRange(from, to, func(r *resource) bool {
		found = append(found, r)
		return len(found) != limit
	})
	return found
}

// Scan yields the names and encoded values of a kind's resources, from a name on.
// The values must not be changed.
func (v View) Scan(kind, from string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		v.resources.AscendRange(&resource{Key: Key{kind, from}}, &resource{Key: Key{kind, ceiling}},
			func(r *resource) bool { return yield(r.Name, r.value) })
	}
}

// admits reports whether all of a transaction's guards hold.
func (v View) admits(txn *scv1.Transaction) bool {
	for _, guard := range txn.GetGuards() {
		found := v.find(span{guard.GetKind(), string(guard.GetFrom()), string(guard.GetTo())}, unlimited)
		if int64(len(found)) != guard.GetCount() {
			return false
		}
		for _, r := range found {
			if r.revision > txn.GetBaseRevision() {
				return false
			}
		}
	}
	return true
}
