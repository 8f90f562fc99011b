package client

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
)

// A producerID has all that two attempts at a bundle must agree on, wherever they are made.
type producerID struct {
	Random int64
	Topic  uint64
	// Born is in Unix milliseconds. A log that has forgotten nobody since has not forgotten this one.
	Born int64
	// Partitions is fixed, or a retry on a topic that has grown would send keys elsewhere.
	Partitions uint16
}

// NewProducerID returns an ID under which bundles can be repeated by any producer of
// the topic, in any process. A producer's own retries need none.
func (c *Client) NewProducerID(ctx context.Context, topic string) (string, error) {
	l, err := c.layout(ctx, topic)
	if err != nil {
		return "", err
	}
	id := producerID{rand.Int64(), l.GetTopic().GetId(), time.Now().UnixMilli(), uint16(len(l.GetPartitions()))}
	encoded, err := binary.Append(nil, binary.BigEndian, id)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(encoded, crc32.ChecksumIEEE(encoded))), err
}

// CheckProducerID returns an ErrInvalid unless NewProducerID could have returned the ID.
func CheckProducerID(id string) error {
	_, err := parseProducerID(id)
	return err
}

func parseProducerID(text string) (*producerID, error) {
	id := new(producerID)
	if encoded, err := base64.RawURLEncoding.DecodeString(text); err == nil {
		n, err := binary.Decode(encoded, binary.BigEndian, id)
		if err == nil && id.Partitions > 0 && bytes.Equal(encoded[n:], binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(encoded[:n]))) {
			return id, nil
		}
	}
	return nil, wire.Invalid.Errorf("the producer ID is not one that the cluster gave out: ask it for one with NewProducer")
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A fingerprint sums up a bundle's records, but for the times that the producer fills in.
type fingerprint uint64

func (f *fingerprint) add(partition int, record *batch.Record, timed bool) {
	f.mix(uint64(partition)<<32 | uint64(len(record.Headers)))
	if timed {
		f.mix(uint64(record.Timestamp))
	}
	f.addField(record.Key)
	f.addField(record.Value)
	for _, h := range record.Headers {
		for i := range len(h.Key) {
			f.mix(uint64(h.Key[i]))
		}
		f.addField(h.Value)
	}
}

func (f *fingerprint) addField(field []byte) {
	if field == nil {
		f.mix(0)
	} else {
		f.mix(uint64(len(field)+1)<<32 | uint64(crc32.Checksum(field, castagnoli)))
	}
}

func (f *fingerprint) mix(word uint64) {
	product := (uint64(*f) ^ word + 1) * 0x9e3779b97f4a7c15
	*f = fingerprint(product ^ product>>32)
}
