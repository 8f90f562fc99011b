package storage

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"math"
)

const defaultMaxKeys = 1_600_000

// A keyTable has the latest offset of each key in a range of a log. It knows a key
// by 128 bits of a salted SHA-256, so not even a producer can make two collide.
type keyTable struct {
	base  int64
	slots []keySlot
	room  int // for more keys

	hash hash.Hash
	salt []byte
	sum  []byte
}

type keySlot struct {
	digest [16]byte
	end    uint32 // from base to after the key's latest record; zero in a free slot
}

func newKeyTable(base int64, maxKeys int) *keyTable {
	return &keyTable{base: base, slots: make([]keySlot, maxKeys+maxKeys/4+1), room: maxKeys, hash: sha256.New(), salt: []byte(rand.Text()[:16])}
}

// put notes a key's record, which comes after all others, unless the table is full.
func (t *keyTable) put(key []byte, offset int64) bool {
	slot, digest := t.find(key)
	if offset-t.base >= math.MaxUint32 || slot.end == 0 && t.room == 0 {
		return false
	}
	if slot.end == 0 {
		t.room--
	}
	*slot = keySlot{digest: digest, end: uint32(offset-t.base) + 1}
	return true
}

// replaces reports whether the key has a record after offset.
func (t *keyTable) replaces(key []byte, offset int64) bool {
	slot, _ := t.find(key)
	return slot.end != 0 && t.base+int64(slot.end)-1 > offset
}

// find returns the slot that has a key, or else the one that would take it.
func (t *keyTable) find(key []byte) (slot *keySlot, digest [16]byte) {
	t.hash.Reset()
	t.hash.Write(t.salt)
	t.hash.Write(key)
	t.sum = t.hash.Sum(t.sum[:0])
	digest = [16]byte(t.sum)
	for i := binary.LittleEndian.Uint64(t.sum[16:]) % uint64(len(t.slots)); ; i++ {
		if i == uint64(len(t.slots)) {
			i = 0
		}
		if slot = &t.slots[i]; slot.end == 0 || slot.digest == digest {
			return slot, digest
		}
	}
}
