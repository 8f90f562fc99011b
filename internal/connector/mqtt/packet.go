package mqtt

import (
	"bufio"
	"encoding/binary"
	"errors"

	"github.com/eclipse/paho.mqtt.golang/packets"
)

// maxControlPacket is more than any answer to what a source sends.
const maxControlPacket = 16

var errMalformed = errors.New("it sent a packet that is not MQTT 3.1.1")

// readPacket leaves a payload of over maxPayload bytes in the reader, and returns its size.
func readPacket(in *bufio.Reader, maxPayload int) (packet packets.ControlPacket, unread int, err error) {
	first, err := in.Peek(1)
	if err != nil {
		return nil, 0, err
	}
	flags := first[0]
	if flags>>4 != packets.Publish {
		packet, err = packets.ReadPacketWithLimit(in, maxControlPacket)
		return packet, 0, err
	}

	_, _ = in.Discard(1) // it has been peeked at
	length, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, 0, err
	}
	topicLength, err := in.Peek(2)
	if err != nil {
		return nil, 0, err
	}
	header := packets.FixedHeader{MessageType: packets.Publish, Qos: flags >> 1 & 3, Retain: flags&1 != 0, RemainingLength: int(length)}
	beforePayload := 2 + int(binary.BigEndian.Uint16(topicLength)) + 2*int(min(header.Qos, 1))
	if length >= 1<<28 || int(length) < beforePayload || header.Qos > 2 {
		return nil, 0, errMalformed
	}
	if payload := int(length) - beforePayload; payload > maxPayload {
		unread, header.RemainingLength = payload, beforePayload
	}
	message := &packets.PublishPacket{FixedHeader: header}
	return message, unread, message.Unpack(in)
}

// holdsPacket reports whether the next packet can be read without waiting.
func holdsPacket(in *bufio.Reader) bool {
	held, _ := in.Peek(in.Buffered())
	if len(held) == 0 {
		return false
	}
	length, lengthSize := binary.Uvarint(held[1:])
	return lengthSize > 0 && length <= uint64(len(held)-1-lengthSize)
}

// appendAnswer appends a PUBACK, a PUBREC or a PUBCOMP.
func appendAnswer(encoded []byte, kind byte, messageID uint16) []byte {
	return binary.BigEndian.AppendUint16(append(encoded, kind<<4, 2), messageID)
}
