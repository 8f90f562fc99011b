package storage

import (
	"reflect"
	"testing"
)

const fuzzTag tag = 0x1234

func sealed(t tag, body []byte) []byte {
	e := newEncoder(nil)
	e.buf = append(e.buf, body...)
	return e.seal(t)
}

// The input is tried as a file, and as the body of a frame with a right checksum.
func FuzzJournal(f *testing.F) {
	entry := journalEntry{log: LogID{1, 2}, end: position{9, 5, 300}, epochs: epochTable{{1, 0}, {4, 7}}, data: []byte("batch")}
	seed := (&frame{number: 3, previous: 2, beforePrevious: 1, entries: []journalEntry{entry}, echo: []journalEntry{entry}}).encode(nil, fuzzTag)
	body, _ := fuzzTag.unseal(seed)
	f.Add(seed)
	f.Add(body)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, sealed(fuzzTag, data)} {
			frames, _ := decodeFrames(file, fuzzTag)
			for _, want := range frames {
				got, broken := decodeFrames(want.encode(nil, fuzzTag), fuzzTag)
				if broken > 0 || !reflect.DeepEqual(got, []frame{want}) {
					t.Fatalf("%+v came back as %+v", want, got)
				}
			}
		}
	})
}

func FuzzCatalog(f *testing.F) {
	seed := catalogState{journals: []int64{1}, logs: map[LogID]logState{{1, 2}: {beginning: beginning{start: 3}, epochs: epochTable{{1, 0}}}}}
	body, _ := catalogTag.unseal(seed.encode())
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		if want, ok := decodeCatalog(sealed(catalogTag, body)); ok {
			if got, ok := decodeCatalog(want.encode()); !ok || !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v came back as %+v", want, got)
			}
		}
	})
}
