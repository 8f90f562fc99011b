package client

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A bookmark's text is two lists of marks in base64, with a dot between. The first follows
// the topic's ID and the chain's digest. The second has only the partition that was being
// read, so that a new record changes little.
//
// In a list, a mark is written as it differs from the one before: a varint of the change
// in offset above two flags, and then what the flags announce.
const (
	hasGap     = 1 << iota // a varint of how many partitions are left out
	hasDetails             // a length, a varint of the outputs, and the position without its offset
	flagBits   = iota

	maxOffset        = 1 << (63 - flagBits)
	bookmarkHeadSize = 16
)

type bookmark struct {
	topicID, digest uint64
	marks           map[int]mark
}

// A mark is a place in one partition.
type mark struct {
	position *leatv1.Position
	outputs  uint64 // of the record at the position, which have been yielded
	details  []byte // as encoded, once they have been
}

func (m *mark) appendDetails(out []byte) []byte {
	p := m.position
	out, _ = proto.MarshalOptions{}.MarshalAppend(binary.AppendUvarint(out, m.outputs), // nothing in a position can fail
		&leatv1.Position{LeaderEpoch: p.LeaderEpoch, Accumulators: p.GetAccumulators(), Horizon: p.Horizon, ReplayFrom: p.ReplayFrom})
	return out
}

// A markList is where the writing or reading of a list has got to.
type markList struct {
	next    int // the partition after the last mark's
	offset  int64
	details []byte
}

func (l *markList) append(out []byte, partition int, offset int64, details []byte) []byte {
	head := protowire.EncodeZigZag(offset-l.offset) << flagBits
	if partition != l.next {
		head |= hasGap
	}
	if !bytes.Equal(details, l.details) {
		head |= hasDetails
	}
	if out = binary.AppendUvarint(out, head); head&hasGap != 0 {
		out = binary.AppendUvarint(out, uint64(partition-l.next))
	}
	if head&hasDetails != 0 {
		out = protowire.AppendBytes(out, details)
	}
	*l = markList{partition + 1, offset, details}
	return out
}

// cut undoes append.
func (l *markList) cut(in []byte) (rest []byte, ok bool) {
	head, n := protowire.ConsumeVarint(in)
	var gap uint64
	if n > 0 && head&hasGap != 0 {
		in = in[n:]
		gap, n = protowire.ConsumeVarint(in)
	}
	if n > 0 && head&hasDetails != 0 {
		in = in[n:]
		l.details, n = protowire.ConsumeBytes(in)
	}
	if n < 0 || gap > math.MaxInt16 {
		return nil, false
	}
	l.next, l.offset = l.next+int(gap)+1, l.offset+protowire.DecodeZigZag(head>>flagBits)
	return in[n:], 0 <= l.offset && l.offset < maxOffset
}

func (b *bookmark) readMarks(in []byte) (ok bool) {
	var decoded []byte // the details that shared is from, which many marks may have
	shared := new(leatv1.Position)
	for list := (markList{}); len(in) > 0; {
		if in, ok = list.cut(in); !ok || list.next > math.MaxInt16 {
			return false
		}
		outputs, n := protowire.ConsumeVarint(list.details)
		if n < 0 {
			return false
		}
		if !bytes.Equal(decoded, list.details) {
			decoded, shared = list.details, new(leatv1.Position)
			if proto.Unmarshal(decoded[n:], shared) != nil {
				return false
			}
		}
		if shared.GetReplayFrom() > list.offset {
			return false
		}
		position := ofChain(shared, 0)
		position.Offset = list.offset
		b.marks[list.next-1] = mark{position: position, outputs: outputs}
	}
	return true
}

func parseBookmark(text string) (*bookmark, error) {
	malformed := wire.Invalid.Errorf("%.40q is not a position; give one whole, as it came", text)
	body, sum := text[:max(len(text)-sumLength, 0)], text[max(len(text)-sumLength, 0):]
	first, second, found := strings.Cut(body, ".")
	others, firstErr := base64.RawURLEncoding.DecodeString(first)
	current, secondErr := base64.RawURLEncoding.DecodeString(second)
	if !found || firstErr != nil || secondErr != nil || len(others) < bookmarkHeadSize || string(appendSum(nil, []byte(body))) != sum {
		return nil, malformed
	}
	b := &bookmark{topicID: binary.BigEndian.Uint64(others), digest: binary.BigEndian.Uint64(others[8:]), marks: map[int]mark{}}
	if !b.readMarks(others[bookmarkHeadSize:]) || !b.readMarks(current) {
		return nil, malformed
	}
	return b, nil
}

// sumLength is that of the checksum at the end, without which a bookmark that was copied
// in part could pass for another.
const sumLength = 4

func appendSum(out, text []byte) []byte {
	sum := crc32.ChecksumIEEE(text)
	return base64.RawURLEncoding.AppendEncode(out, []byte{byte(sum), byte(sum >> 8), byte(sum >> 16)})
}

// check refuses a bookmark that is not of this topic.
func (b *bookmark) check(l layout) error {
	if b.topicID != l.GetTopic().GetId() {
		return otherTopic{wire.Invalid.Errorf("the position is not in topic %q, but in another or in a deleted one of that name", l.GetTopic().GetName())}
	}
	for partition := range b.marks {
		if err := l.checkPartition(partition); err != nil {
			return err
		}
	}
	return nil
}

// otherTopic makes an error an ErrOtherTopic too.
type otherTopic struct{ error }

func (e otherTopic) Unwrap() error      { return e.error }
func (otherTopic) Is(target error) bool { return target == ErrOtherTopic }
