package transform

import (
	"slices"
	"sort"
)

// A parcel is what waits between two stages: everything that has become of the
// chain's inputs before end and has not yet been taken further. The records that
// came from one input are a group, and a group is never split between parcels.
type parcel struct {
	pending bool // there is something to pass on, if only end
	records []Record
	end     int
	failure *StepError // input end-1 was rejected
	fatal   error      // input end ended the chain
	owned   bool       // records no longer point into the caller's memory
}

// group returns the records at the front that came from source.
func (p *parcel) group(source int) []Record {
	n := 0
	for n < len(p.records) && p.records[n].source == source {
		n++
	}
	return p.records[:n]
}

func (p *parcel) drop(n int) { p.records = p.records[n:] }

// own copies the waiting keys and values, so that they outlive the caller's.
func (p *parcel) own() {
	if !p.pending || p.owned {
		return
	}
	size := 0
	for i := range p.records {
		size += len(p.records[i].Key) + len(p.records[i].Value)
	}
	memory := make([]byte, 0, size)
	keep := func(b []byte) []byte {
		if b == nil {
			return nil
		}
		memory = append(memory, b...)
		return slices.Clip(memory[len(memory)-len(b):])
	}
	for i := range p.records {
		r := &p.records[i]
		r.Key, r.Value = keep(r.Key), keep(r.Value)
	}
	p.owned = true
}

// before returns the records that came from inputs before source.
func before(records []Record, source int) []Record {
	return records[:sort.Search(len(records), func(i int) bool { return records[i].source >= source })]
}
