package jsontree

import (
	"hash/maphash"
	"math/bits"
)

// maxUnindexed is how many keys are quicker to search one by one than by hash.
const maxUnindexed = 32

var seed = maphash.MakeSeed()

// index is an open-addressed hash table of an object's keys, at most half full.
type index struct {
	slots []int32 // a member's position plus one, or zero
}

// slot returns the slot that holds key, or the empty one where it belongs.
func (x *index) slot(members []Member, key string) *int32 {
	mask := uint64(len(x.slots) - 1)
	for at := maphash.String(seed, key); ; at++ {
		slot := &x.slots[at&mask]
		if *slot == 0 || members[*slot-1].Key == key {
			return slot
		}
	}
}

// reindex gives a container the index that its members and its capacity call for.
func (a *Arena) reindex(n *Node) {
	if n.kind != Object || cap(n.members) <= maxUnindexed {
		n.index = nil
		return
	}
	size := 1 << bits.Len(uint(2*cap(n.members)-1))
	if n.index == nil || len(n.index.slots) < size {
		n.index = a.newIndex(size)
	}
	n.index.slots = n.index.slots[:size]
	clear(n.index.slots)
	for i, member := range n.members {
		*n.index.slot(n.members, member.Key) = int32(i + 1)
	}
}

func (a *Arena) newIndex(size int) *index {
	x := &a.indexes.take(1, &a.size)[0]
	x.slots = a.slots.take(size, &a.size)
	return x
}

// keyFilter is a small Bloom filter, which spares most objects a search for repeated keys.
type keyFilter struct {
	words     [4]uint64
	mayRepeat bool
}

func (f *keyFilter) add(key string) {
	var hash uint64
	if n := len(key); n > 0 {
		hash = uint64(n<<24|int(key[0])<<16|int(key[n/2])<<8|int(key[n-1])) * 0x9e3779b97f4a7c15
	}
	word, marks := &f.words[hash>>62], uint64(1)<<(hash>>56&63)|1<<(hash>>50&63)
	if *word&marks == marks {
		f.mayRepeat = true
	}
	*word |= marks
}
