package regex

import (
	"bytes"
	"cmp"
	"math/bits"
	"regexp/syntax"
	"slices"
)

const (
	clueBytes = 5 // which leaves room in 64 bits for the results of four bytes
	buckets   = 8

	maxClueChance = 1.0 / 32
	maxRareBytes  = 3
	maxRareChance = 0.02
	// hopBytes is the least distance between rare bytes at which hopping pays.
	hopBytes = 48
)

// A prefilter finds the places where a match might be, several times faster than the DFA.
//
// It is a shift-or search for eight buckets of clues at once. Bit b of byte i of its
// state is clear if the latest bytes fit the first i+1 places of bucket b.
type prefilter struct {
	masks [4][256]uint64 // masks[n] is shifted for a byte that n more will follow
	start uint64
	reach int    // a match starts at most this far before the end of its clue
	rare  []byte // if any, every clue has one of them
}

func newPrefilter(re *syntax.Regexp) *prefilter {
	clues, reach := findClues(re)
	if clues == nil || chance(clues) > maxClueChance {
		return nil
	}
	const places = 1<<(8*clueBytes) - 1
	f := &prefilter{start: ^uint64(0), reach: reach, rare: rareBytes(clues)}
	var fits [256]uint64
	// A short clue blurs the longer ones in its bucket.
	slices.SortStableFunc(clues, func(a, b clue) int { return cmp.Compare(len(a), len(b)) })
	for i, c := range clues {
		padding := clueBytes - len(c)
		for place := range clueBytes {
			bit := uint64(1) << (8*place + i*buckets/len(clues))
			if place < padding {
				f.start &^= bit
			}
			for b := range fits {
				if place < padding || c[place-padding][b] {
					fits[b] |= bit
				}
			}
		}
	}
	for n := range f.masks {
		for b := range fits {
			f.masks[n][b] = (places &^ fits[b]) << (8 * n)
		}
	}
	return f
}

// rareBytes returns a few uncommon bytes of which every clue has one, or none.
func rareBytes(clues []clue) (rare []byte) {
	var all byteSet
	for _, c := range clues {
		for b, in := range slices.MinFunc(c, func(x, y byteSet) int { return cmp.Compare(x.chance(), y.chance()) }) {
			if in && !all[b] {
				all[b], rare = true, append(rare, byte(b))
			}
		}
	}
	if len(rare) > maxRareBytes || all.chance() > maxRareChance {
		return nil
	}
	return rare
}

// find returns where the first clue in text may end, or -1. Hopping may read far
// past that, so a caller that comes back for more should allow it only once.
func (f *prefilter) find(text []byte, hop bool) int {
	if !hop || f.rare == nil {
		return f.scan(text)
	}
	hit := -1
	for _, b := range f.rare {
		for at, misses := 0, 0; ; misses++ {
			i := bytes.IndexByte(text[at:], b)
			if i < 0 {
				break
			}
			if at += i + 1; misses > 1+at/hopBytes {
				return f.scan(text)
			}
			from := max(0, at-clueBytes)
			if end := f.scan(text[from:min(len(text), at+clueBytes-1)]); end >= 0 {
				hit = from + end
				text = text[:hit] // only an earlier one is of interest
				break
			}
		}
	}
	return hit
}

func (f *prefilter) scan(text []byte) int {
	const lastPlace = 8 * (clueBytes - 1)
	state, at := f.start, 0
	for ; at < len(text)-3; at += 4 {
		four := text[at : at+4 : at+4]
		state = state<<32 | (f.masks[3][four[0]] | f.masks[2][four[1]] | f.masks[1][four[2]] | f.masks[0][four[3]])
		if hits := ^uint32(state >> lastPlace); hits != 0 {
			return at + 1 + bits.LeadingZeros32(hits)/8
		}
	}
	for ; at < len(text); at++ {
		if state = state<<8 | f.masks[0][text[at]]; ^uint8(state>>lastPlace) != 0 {
			return at + 1
		}
	}
	return -1
}
