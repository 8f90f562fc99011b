package store

import (
	"fmt"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// A Kind is a class of resources, whose values are messages of type T. Declaring
// a constant is all that a new kind takes. Every read returns a copy.
type Kind[T proto.Message] string

// Get returns a resource, or nil and false.
func (k Kind[T]) Get(r Reader, name string) (value T, ok bool) {
	found := r.find(span{string(k), name, name + successor}, unlimited)
	if len(found) == 0 {
		return value, false
	}
	return k.decode(found)[0], true
}

// List returns the resources whose names have a prefix, by name.
func (k Kind[T]) List(r Reader, prefix string) []T {
	return k.decode(r.find(span{string(k), prefix, prefix + ceiling}, unlimited))
}

// Page returns up to limit resources from a name on, and the name at which the
// next page starts: empty if there is none.
func (k Kind[T]) Page(r Reader, from string, limit int) (values []T, next string) {
	found := r.find(span{string(k), from, ceiling}, limit+1)
	if len(found) > limit {
		found, next = found[:limit], found[limit].Name
	}
	return k.decode(found), next
}

// From yields the resources from a name on, and decodes only as many as are taken.
func (k Kind[T]) From(v View, name string) iter.Seq[T] {
	return func(yield func(T) bool) {
		v.resources.AscendRange(&resource{Key: Key{string(k), name}}, &resource{Key: Key{string(k), ceiling}},
			func(r *resource) bool { return yield(k.decode([]*resource{r})[0]) })
	}
}

// ChangedSince reports whether a resource whose name has a prefix was written after a
// revision. It decodes nothing, and does not see deletions.
func (k Kind[T]) ChangedSince(v View, prefix string, revision uint64) bool {
	return slices.ContainsFunc(v.find(span{string(k), prefix, prefix + ceiling}, unlimited),
		func(r *resource) bool { return r.revision > revision })
}

// A Stat describes a resource without its value.
type Stat struct {
	Name  string
	Bytes int
}

// Stats describes every resource of the kind, by name, without copying any.
func (k Kind[T]) Stats(r Reader) []Stat {
	var stats []Stat
	for _, found := range r.find(span{string(k), "", ceiling}, unlimited) {
		stats = append(stats, Stat{found.Name, len(found.value)})
	}
	return stats
}

// Names returns the names that have a prefix, in order, and decodes nothing. A limit
// below zero is none.
func (k Kind[T]) Names(r Reader, prefix string, limit int) []string {
	var names []string
	for _, found := range r.find(span{string(k), prefix, prefix + ceiling}, limit) {
		names = append(names, found.Name)
	}
	return names
}

// Put creates or replaces a resource.
func (k Kind[T]) Put(txn *Txn, name string, value T) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(value)
	if err != nil {
		txn.err = unencodable(err)
	}
	txn.write(&scv1.Write{Kind: string(k), Name: name, Value: encoded})
}

// Delete removes a resource, if there is one.
func (k Kind[T]) Delete(txn *Txn, name string) {
	txn.write(&scv1.Write{Kind: string(k), Name: name, Delete: true})
}

func (k Kind[T]) decode(found []*resource) []T {
	var none T
	messageType := none.ProtoReflect().Type()
	values := make([]T, len(found))
	for i, r := range found {
		values[i] = messageType.New().Interface().(T)
		if err := proto.Unmarshal(r.value, values[i]); err != nil {
			// Put encoded it and checksums kept it, so two kinds share a name.
			panic(fmt.Sprintf("store: %s %q is not a %T: %v", k, r.Name, none, err))
		}
	}
	return values
}
