package mqtt_test

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/leatstream/leat/internal/nodetest"
)

// sourceConfig is a meta config of the topic t, with further lines for its mqtt section.
func sourceConfig(url, filter string, lines ...string) string {
	return fmt.Sprintf("meta: {name: in, type: mqtt-source, version: latest, topic: t}\nmqtt:\n  url: %s\n  topic: '%s'\n  %s\n",
		url, filter, strings.Join(lines, "\n  "))
}

// A fakeBroker says only what its test tells it to.
type fakeBroker struct {
	nodetest.Guard
	t        *testing.T
	listener *net.TCPListener
	conn     net.Conn
}

func startFake(t *testing.T) *fakeBroker {
	t.Helper()
	b := &fakeBroker{Guard: nodetest.NewGuard(t, nodetest.Patience), t: t}
	var err error
	b.listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	b.Must(err)
	b.Must(b.listener.SetDeadline(time.Now().Add(nodetest.Patience)))
	t.Cleanup(func() { b.listener.Close() })
	return b
}

func (b *fakeBroker) url() string { return "mqtt://" + b.listener.Addr().String() }

// accept takes the next connection, and answers its login.
func (b *fakeBroker) accept(code byte, resumed bool) *packets.ConnectPacket {
	b.t.Helper()
	conn, err := b.listener.Accept()
	b.Must(err)
	b.t.Cleanup(func() { conn.Close() })
	b.Must(conn.SetDeadline(time.Now().Add(nodetest.Patience)))
	b.conn = conn
	login := expect[*packets.ConnectPacket](b)
	b.Must((&packets.ConnackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Connack}, ReturnCode: code, SessionPresent: resumed}).Write(conn))
	return login
}

// grant answers the subscription.
func (b *fakeBroker) grant(code byte) *packets.SubscribePacket {
	b.t.Helper()
	asked := expect[*packets.SubscribePacket](b)
	b.Must((&packets.SubackPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Suback}, MessageID: asked.MessageID, ReturnCodes: []byte{code}}).Write(b.conn))
	return asked
}

// welcome takes a client into a new session, at QoS 1.
func (b *fakeBroker) welcome() {
	b.t.Helper()
	b.accept(packets.Accepted, false)
	b.grant(1)
}

func message(id uint16, topic, payload string) *packets.PublishPacket {
	return &packets.PublishPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: 1}, MessageID: id, TopicName: topic, Payload: []byte(payload)}
}

func (b *fakeBroker) publish(id uint16, topic, payload string) {
	b.t.Helper()
	b.Must(message(id, topic, payload).Write(b.conn))
}

// expect returns the client's next packet, which must be of this type.
func expect[P packets.ControlPacket](b *fakeBroker) P {
	b.t.Helper()
	packet, err := packets.ReadPacket(b.conn)
	b.Must(err)
	wanted, ok := packet.(P)
	if !ok {
		b.t.Fatalf("the source sent %v, and not a %T", packet, wanted)
	}
	return wanted
}

// expectAcks checks that messages are acknowledged in this order. It answers pings on the way.
func (b *fakeBroker) expectAcks(ids ...uint16) {
	b.t.Helper()
	for len(ids) > 0 {
		if packet := expect[packets.ControlPacket](b); isA[*packets.PingreqPacket](packet) {
			b.answerPing()
		} else if isA[*packets.PubackPacket](packet) && packet.Details().MessageID == ids[0] {
			ids = ids[1:]
		} else {
			b.t.Fatalf("the source sent %v, and not the PUBACK of %d", packet, ids[0])
		}
	}
}

func (b *fakeBroker) answerPing() {
	b.t.Helper()
	b.Must(packets.NewControlPacket(packets.Pingresp).Write(b.conn))
}

func isA[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func wantPhrases(t *testing.T, text any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(text), phrase) {
			t.Errorf("%q is not in: %v", phrase, text)
		}
	}
}
