package store

import (
	"encoding/binary"
	"errors"
	"hash"
	"hash/crc32"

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

func damaged(what string, cause any) error {
	return wire.Corrupt.Errorf("%s is damaged (%v): restore the data folder from a copy", what, cause)
}
