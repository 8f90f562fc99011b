package jsontree

import "slices"

// Push adds value to the end of an array.
func (a *Arena) Push(array, value *Node) { a.add(array, "", value) }

// Set gives an object's key a value. A new key goes last, and is not copied.
func (a *Arena) Set(object *Node, key string, value *Node) { *a.Slot(object, key) = value }

// Slot returns where an object keeps the value for key, which is added as null if
// it is new. The pointer is good until the object gains or loses a member.
func (a *Arena) Slot(object *Node, key string) **Node {
	i := object.Find(key)
	if i < 0 {
		i = len(object.members)
		a.add(object, key, null)
	}
	return &object.members[i].Value
}

func (a *Arena) add(n *Node, key string, value *Node) {
	count := len(n.members)
	if count == cap(n.members) {
		a.reserve(n, max(4, 2*count))
	}
	n.members = n.members[:count+1]
	n.members[count] = Member{key, value}
	if n.index != nil {
		*n.index.slot(n.members, key) = int32(count + 1)
	}
}

func (a *Arena) reserve(n *Node, capacity int) {
	n.members = append(a.members.take(capacity, &a.size)[:0], n.members...)
	a.reindex(n)
}

// Prune removes the members whose values the caller has set to nil.
func (a *Arena) Prune(n *Node) {
	kept := slices.DeleteFunc(n.members, func(m Member) bool { return m.Value == nil })
	if len(kept) < len(n.members) {
		n.members = slices.Clip(kept)
		a.reindex(n)
	}
}

// Sort orders the members of an array or an object. Equal ones keep their order.
func (a *Arena) Sort(n *Node, compare func(x, y Member) int) {
	slices.SortStableFunc(n.members, compare)
	a.reindex(n)
}

// Clone returns a tree equal to n that shares no array or object with it. It does
// share text, so if n is from another arena, that one must not be reset first.
func (a *Arena) Clone(n *Node) (*Node, error) {
	if n.Kind() < Array {
		return n, nil
	}
	return a.clone(n, 1)
}

func (a *Arena) clone(n *Node, depth int) (*Node, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	if a.size > MaxArenaSize {
		return nil, ErrTooLarge
	}
	twin := a.node(n.kind, "", false)
	twin.members = a.members.take(len(n.members), &a.size)
	copy(twin.members, n.members)
	if n.index != nil {
		twin.index = a.newIndex(len(n.index.slots))
		copy(twin.index.slots, n.index.slots)
	}
	for i := range twin.members {
		if value := &twin.members[i].Value; (*value).kind >= Array {
			var err error
			if *value, err = a.clone(*value, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return twin, nil
}
