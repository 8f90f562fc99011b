package mqtt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/leatstream/leat/client"
)

// These are what a record can make of a payload.
const (
	binaryFormat = "binary"
	jsonFormat   = "json"
	rawFormat    = "raw"
)

func rawRecord(message *packets.PublishPacket) client.Record {
	return client.Record{Value: message.Payload, Headers: []client.Header{{Key: "mqtt_topic", Value: []byte(message.TopicName)}}}
}

// appendEnvelope appends the JSON object that holds a message's topic and payload.
func appendEnvelope(value []byte, message *packets.PublishPacket, format string) ([]byte, error) {
	value, _ = jsontext.AppendQuote(append(value, `{"mqtt_topic":`...), message.TopicName) // Paho lets only UTF-8 by
	value = append(value, `,"payload":`...)
	if format == binaryFormat {
		return append(appendByteArray(value, message.Payload), '}'), nil
	}
	// Compact leaves numbers, escapes and the order of keys as they are. Its error would quote the payload.
	envelope, payload := bytes.NewBuffer(value), bytes.TrimPrefix(message.Payload, []byte("\ufeff"))
	if !utf8.Valid(payload) || json.Compact(envelope, payload) != nil {
		return nil, fmt.Errorf("a message on %q is not JSON, as payload_output_type says it is", message.TopicName)
	}
	return append(envelope.Bytes(), '}'), nil
}

func appendByteArray(value, payload []byte) []byte {
	value = append(value, '[')
	for i, b := range payload {
		if i > 0 {
			value = append(value, ',')
		}
		value = strconv.AppendUint(value, uint64(b), 10)
	}
	return append(value, ']')
}
