package mqtt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

func wantValues(t *testing.T, c *client.Client, topic string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, connectortest.Values(t, c, topic, connectortest.All)); diff != "" {
		t.Errorf("topic %s (-want +got):\n%s", topic, diff)
	}
}

func TestFormats(t *testing.T) {
	t.Parallel()
	c := leattest.Start(t).Client()
	for format, test := range map[string]struct{ payloads, want []string }{
		"binary": {[]string{"hi\xff", ""}, []string{`{"mqtt_topic":"a/\"é\"","payload":[104,105,255]}`, `{"mqtt_topic":"a/\"é\"","payload":[]}`}},
		"raw":    {[]string{"hi\xff\n", ""}, []string{"hi\xff\n", ""}},
		"json": {
			[]string{"\ufeff{\"z\": 12345678901234567890123,\r\n \"a\": [1.10, 1e400, \"<\\u00e9>\"]}\n", "7"},
			[]string{`{"mqtt_topic":"a/\"é\"","payload":{"z":12345678901234567890123,"a":[1.10,1e400,"<\u00e9>"]}}`, `{"mqtt_topic":"a/\"é\"","payload":7}`},
		},
	} {
		t.Run(format, func(t *testing.T) {
			b := startFake(t)
			connectortest.Start(t, c, fmt.Sprintf(
				"{name: %s, type: mqtt, direction: source, topic: %[1]s, parameters: {mqtt_topic: a/+, payload_output_type: %[1]s}, secrets: {MQTT_URL: '%s'}}", format, b.url()))
			b.welcome()
			b.publish(1, `a/"é"`, test.payloads[0])
			b.publish(2, `a/"é"`, test.payloads[1])
			b.expectAcks(1, 2)
			wantValues(t, c, format, test.want...)

			var headers []client.Header
			if format == "raw" {
				headers = []client.Header{{Key: "mqtt_topic", Value: []byte(`a/"é"`)}}
			}
			if last := connectortest.Records(t, c, format, 2)[1]; last.Key != nil || last.Value == nil || !cmp.Equal(last.Headers, headers) {
				t.Errorf("an empty or short payload became %+v", last)
			}
		})
	}
}

func TestBadPayloadsFollowOnError(t *testing.T) {
	t.Parallel()
	b, c := startFake(t), leattest.Start(t).Client()
	b.Must(c.Admin().CreateTopic(b.Ctx, "t", client.MaxRecordSize(1000)))
	config := sourceConfig(b.url(), "a", "payload_output_type: json")
	large := `"` + strings.Repeat("x", 200_000) + `"`

	for payload, reason := range map[string]string{"{": `a message on "a" is not JSON`, large: `a message on "a" has 200002 bytes`} {
		run := connectortest.Start(t, c, config)
		b.welcome()
		_ = message(1, "a", payload).Write(b.conn) // the source may hang up first
		wantPhrases(t, run.Wait(), reason, "on-error")
		if packet, err := packets.ReadPacket(b.conn); err == nil {
			t.Errorf("the source sent %v for a message that it did not store", packet)
		}
	}

	run := connectortest.Start(t, c, strings.Replace(config, "topic: t", "topic: t, on-error: 'dead-letter:letters'", 1))
	b.welcome()
	for i, payload := range []string{"1", "1 2", "\"\xff\"", "", large, "2"} {
		b.publish(uint16(i+1), "a", payload)
	}
	b.expectAcks(1, 2, 3, 4, 5, 6)
	wantValues(t, c, "t", `{"mqtt_topic":"a","payload":1}`, `{"mqtt_topic":"a","payload":2}`)
	wantValues(t, c, "letters", "1 2", "\"\xff\"", "", "")
	if skipped := run.Status().Skipped; skipped != 4 {
		t.Errorf("%d were counted as skipped", skipped)
	}
}
