package store

import (
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"
	"runtime/debug"

	"github.com/leatstream/leat/internal/wire"
)

var errChecksum = errors.New("its checksum does not match")

// checksum starts a CRC-32C with some numbers and then some bytes.
func checksum(data []byte, numbers ...uint64) hash.Hash {
	crc := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	for _, n := range numbers {
		crc.Write(binary.BigEndian.AppendUint64(nil, n))
	}
	crc.Write(data)
	return crc
}

// remedy puts the empty folder first, as other controllers refuse an out-of-date copy.
const remedy = "join again with an empty data folder if the other controllers have a quorum, or else restore the folder from a copy"

func damaged(what string, cause any) error {
	return wire.Corrupt.Errorf("%s is damaged (%v): %s", what, cause, remedy)
}

// catchDamage returns a function to defer. It turns the panics and memory faults
// with which bbolt meets a damaged page into an error.
func catchDamage(name string, err *error) func() {
	was := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(was)
		if cause := recover(); cause != nil {
			*err = damaged(name, cause)
		}
	}
}
