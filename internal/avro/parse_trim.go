package avro

import (
	"unsafe"

	"github.com/leatstream/leat/internal/jsontree"
)

// What a map takes when it is nearly empty, and for each entry.
const (
	indexBytes      = 256
	indexEntryBytes = 56
)

// trim lets go of the JSON that the types were read from, and estimates what they still hold. A tree
// is up to a hundred times its text, and with it a few large schemas would push each other out of caches.
func (p *parser) trim() (size int) {
	const stringBytes, pointerBytes = int(unsafe.Sizeof("")), int(unsafe.Sizeof(p))
	for _, t := range p.nodes {
		t.source = nil
		size += int(unsafe.Sizeof(*t)) + len(t.name) + stringBytes*(cap(t.aliases)+cap(t.symbols)) + pointerBytes*(cap(t.fields)+cap(t.branches))
		if t.index != nil {
			size += indexBytes + indexEntryBytes*len(t.index)
		}
		if t.takers != nil {
			size += int(unsafe.Sizeof(*t.takers))
		}
		for _, f := range t.fields {
			if f.source = nil; f.fallback != nil {
				f.fallback = jsontree.NullNode() // its datum has the value
			}
			size += int(unsafe.Sizeof(*f)) + stringBytes*cap(f.aliases)
		}
	}
	return size
}
