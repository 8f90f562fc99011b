package batch

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/snappy"
)

// Snappy comes as one raw block, or in the xerial form: this magic, two version
// numbers, then blocks that each follow their size.
const (
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeaderSize = len(xerialMagic) + 8

	// maxSnappyRatio is above the format's best: 64 bytes from a 3-byte copy.
	maxSnappyRatio = 22
)

func compressSnappy(dst *bytes.Buffer, src []byte) {
	dst.Grow(snappy.MaxEncodedLen(len(src)))
	dst.Write(snappy.Encode(dst.AvailableBuffer(), src))
}

func expandSnappy(src []byte, limit int) ([]byte, error) {
	if len(src) < xerialHeaderSize || !bytes.HasPrefix(src, []byte(xerialMagic)) {
		return appendSnappyBlock(nil, src, limit)
	}
	var records []byte
	for src = src[xerialHeaderSize:]; len(src) > 0; {
		if len(src) < 4 || int64(binary.BigEndian.Uint32(src)) > int64(len(src)-4) {
			return nil, snappy.ErrCorrupt
		}
		end := 4 + int(binary.BigEndian.Uint32(src))
		var err error
		if records, err = appendSnappyBlock(records, src[4:end], limit); err != nil {
			return nil, err
		}
		src = src[end:]
	}
	return records, nil
}

func appendSnappyBlock(dst, block []byte, limit int) ([]byte, error) {
	size, err := snappy.DecodedLen(block)
	switch {
	case err != nil:
		return nil, err
	case size > limit-len(dst):
		return nil, ErrTooLarge
	case size > maxSnappyRatio*len(block):
		return nil, snappy.ErrCorrupt
	}
	dst = slices.Grow(dst, size)
	_, err = snappy.DecodeStrict(dst[len(dst):len(dst)+size], block)
	return dst[:len(dst)+size], err
}
