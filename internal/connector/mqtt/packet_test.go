package mqtt

import (
	"bufio"
	"bytes"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// FuzzReadPacket compares with Paho's own reader, which has no way past a large message.
func FuzzReadPacket(f *testing.F) {
	const maxPayload = 4
	for _, seed := range []string{"\x32\x07\x00\x01a\x00\x09hi", "\x31\x08\x00\x01ahello\xd0\x00", "\x30\xff\xff\xff\x7f\x00\x00", "\x30\x00", "\x90\x03\x00\x01\x80"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		in := bufio.NewReaderSize(bytes.NewReader(stream), len(stream))
		_, _ = in.Peek(len(stream))
		whole := holdsPacket(in)
		packet, unread, err := readPacket(in, maxPayload)
		got, _ := packet.(*packets.PublishPacket)
		if err == nil && got != nil && len(got.Payload) > maxPayload {
			t.Fatalf("%d bytes were read", len(got.Payload))
		}

		theirs := bytes.NewReader(stream)
		packet, theirErr := packets.ReadPacketWithLimit(theirs, uint32(len(stream)))
		want, _ := packet.(*packets.PublishPacket)
		if theirErr != nil || want == nil || want.Qos > 2 {
			return
		}
		if err != nil || !whole || got.TopicName != want.TopicName || got.Details() != want.Details() || got.Retain != want.Retain ||
			len(got.Payload)+unread != len(want.Payload) || !bytes.HasPrefix(want.Payload, got.Payload) || in.Buffered()-unread != theirs.Len() {
			t.Fatalf("got %v with %d bytes unread (%v), want %v", got, unread, err, want)
		}
	})
}
