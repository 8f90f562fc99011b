package abi

import (
	"cmp"
	"encoding/binary"
	"math"
)

// Input is what a transform is called with.
//
//	i64     base offset
//	i32     length of the record list
//	i32     count, and that many records
//	        parameters
//	i32     length of the join record, 0
//	i64     base timestamp (Current only)
//	i32     length of the accumulator, and its bytes (Aggregate only)
type Input struct {
	BaseOffset    int64
	BaseTimestamp int64 // Unix ms
	Records       []Record
	Params        Params // read only by modules that predate init
	Accumulator   []byte
}

// Append appends the encoding of in to dst.
func (in *Input) Append(dst []byte, kind Kind, version Version) []byte {
	dst = appendInt32(appendInt64(dst, in.BaseOffset), 0)
	list := len(dst)
	dst = appendInt32(dst, len(in.Records))
	for i := range in.Records {
		dst = appendRecord(dst, &in.Records[i])
	}
	binary.BigEndian.PutUint32(dst[list-4:], uint32(len(dst)-list))

	dst = appendBlob(in.Params.Append(dst, version), nil)
	if version == Current {
		dst = appendInt64(dst, in.BaseTimestamp)
	}
	if kind == Aggregate {
		dst = appendBlob(dst, in.Accumulator)
	}
	return dst
}

// Decode replaces in with the input encoded in b, reusing the memory of in.Records.
func (in *Input) Decode(b []byte, kind Kind, version Version) error {
	r := reader{buf: b}
	*in = Input{BaseOffset: r.fixed(8), Records: in.Records[:0]}
	list := reader{buf: r.blob()}
	in.Records = list.records(in.Records, math.MaxInt32)
	in.Params = r.params(version)
	r.blob() // join record
	if version == Current {
		in.BaseTimestamp = r.fixed(8)
	}
	if kind == Aggregate {
		in.Accumulator = r.blob()
	}
	return cmp.Or(r.err, list.err)
}

// Probe returns the input that tells which version a module speaks, since nothing
// in its binary does: an empty Current input with the timestamp cut off. Called with
// it and Current, a legacy module returns 0 and a current one [StatusBadInput].
func Probe(kind Kind) []byte {
	const timestampBytes = 8
	probe := new(Input).Append(nil, kind, Current)
	return probe[:len(probe)-timestampBytes] // all zeros from there on, so the end will do
}
