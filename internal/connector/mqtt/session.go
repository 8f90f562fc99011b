package mqtt

import (
	"context"
	"errors"
	"fmt"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/leatstream/leat/internal/connector"
)

const subscriptionRefused = 0x80

// A session takes in what one connection brings.
type session struct {
	*Source
	env     *connector.Env
	out     connector.Outlet
	link    *link
	resumed bool // the broker had kept it, perhaps with other filters than ours

	unflushed bool
	answers   []byte // for what is unflushed
	value     []byte // reused for each record

	pingsAnswered int
	warnedOfStray bool
}

func (s *session) run(ctx context.Context) error {
	if s.subscribed {
		s.env.Working()
	} else if err := s.link.send(&packets.SubscribePacket{
		FixedHeader: packets.FixedHeader{MessageType: packets.Subscribe, Qos: 1},
		MessageID:   1, Topics: []string{s.filter.text}, Qoss: []byte{byte(s.qos)},
	}); err != nil {
		return err
	}
	for {
		if !holdsPacket(s.link.in) {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
		if err := s.next(ctx); err != nil {
			return err
		}
	}
}

// flush is the only way by which the broker hears that it may forget a message.
func (s *session) flush(ctx context.Context) error {
	if !s.unflushed && s.answers == nil {
		return nil
	}
	var stored func() error
	if answers := s.answers; answers != nil {
		stored = func() error { return s.link.write(answers) }
	}
	s.unflushed, s.answers = false, nil
	return s.out.Flush(ctx, stored)
}

func (s *session) next(ctx context.Context) error {
	packet, unread, err := s.link.receive(s.env.MaxRecordBytes)
	if err != nil {
		return err
	}
	switch packet := packet.(type) {
	case *packets.PublishPacket:
		if err := s.take(ctx, packet, unread); err != nil {
			return err
		}
		// QoS 2 is never asked for, but a session that another program began may have it.
		if packet.Qos > 0 {
			s.answers = appendAnswer(s.answers, [...]byte{1: packets.Puback, 2: packets.Pubrec}[packet.Qos], packet.MessageID)
		}
		return s.link.discard(unread)
	case *packets.PubrelPacket:
		return s.link.write(appendAnswer(nil, packets.Pubcomp, packet.MessageID))
	case *packets.SubackPacket:
		return s.granted(packet.ReturnCodes)
	case *packets.PingrespPacket:
		if s.pingsAnswered++; s.pingsAnswered >= 2 && !s.subscribed {
			return errors.New("the MQTT broker does not answer the subscription; see its log")
		}
		return nil
	}
	return s.link.explain(errMalformed)
}

func (s *session) granted(codes []byte) error {
	switch {
	case len(codes) != 1:
		return s.link.explain(errMalformed)
	case codes[0] == subscriptionRefused:
		return connector.Lasting(fmt.Errorf("the MQTT broker refuses the subscription to %q; check what it lets this user read", s.filter.text))
	case int(codes[0]) < s.qos:
		return connector.Lasting(fmt.Errorf("the MQTT broker grants only QoS 0 for %q, which can lose messages; set qos: 0 to accept that", s.filter.text))
	}
	s.subscribed = true
	s.env.Log.Info("subscribed", "filter", s.filter.text, "qos", s.qos, "resumed", s.resumed)
	s.env.Working()
	return nil
}

// take passes a message on. One with unread bytes was too large, and has no payload.
func (s *session) take(ctx context.Context, message *packets.PublishPacket, unread int) error {
	if !s.wants(message) {
		return nil
	}
	s.unflushed = true
	record := rawRecord(message)
	if unread > 0 {
		return s.out.Refuse(ctx, record, fmt.Errorf("a message on %q has %d bytes, and a record may have %d", message.TopicName, unread, s.env.MaxRecordBytes))
	}
	if s.format == rawFormat {
		return s.out.Send(ctx, record)
	}
	value, err := appendEnvelope(s.value[:0], message, s.format)
	if err != nil {
		return s.out.Refuse(ctx, record, err)
	}
	s.value, record.Value, record.Headers = value, value, nil
	return s.out.Send(ctx, record)
}

func (s *session) wants(message *packets.PublishPacket) bool {
	if !s.resumed || s.filter.matches(message.TopicName) {
		return s.retained || !message.Retain
	}
	// MQTT has no way to ask what a session subscribes to, and so none to end the rest.
	if !s.warnedOfStray {
		s.warnedOfStray = true
		s.env.Log.Warn("passing over messages that the session gets for an earlier filter; to end them, run once with clean_session: true",
			"topic", message.TopicName, "filter", s.filter.text)
	}
	return false
}
