package store

import "slices"

// ChangedSince reports whether a resource whose name has a prefix was written after a
// revision. Deletions do not count.
func (k Kind[T]) ChangedSince(v View, prefix string, revision uint64) bool {
	found := v.find(span{string(k), prefix, prefix + ceiling}, unlimited)
	return slices.ContainsFunc(found, func(r *resource) bool { return r.revision > revision })
}
