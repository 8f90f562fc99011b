// Package mqtt is the source that subscribes to an MQTT 3.1.1 broker.
//
// It uses Eclipse Paho's packets, and not its client. That client gives up a connection
// whose handler blocks, as ours does while leat is down, and cannot get past a message
// that is too large, which the broker would then send again for ever.
package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/leatstream/leat/internal/connector"
)

// A Source makes a record of each message that matches its topic filter.
type Source struct {
	settings
	// subscribed is set once the broker has granted the filter. Asking again in the same
	// session would only bring the retained messages again.
	subscribed bool
}

// Read lasts for one connection.
func (s *Source) Read(ctx context.Context, env *connector.Env, out connector.Outlet) error {
	broker, err := s.broker()
	if err != nil {
		return connector.Lasting(err)
	}
	env.Hide(broker.user)
	env.Hide(broker.password)
	tlsConfig, err := s.tls.config(env, broker)
	if err != nil {
		return err
	}
	link, err := dial(ctx, broker.address, tlsConfig, s.keepAlive)
	if err != nil {
		return err
	}

	var pinging sync.WaitGroup
	defer pinging.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer link.close()
	context.AfterFunc(ctx, link.close)

	resumed, err := s.logIn(link, broker, cmp.Or(broker.clientID, env.Identity))
	if err != nil {
		return err
	}
	pinging.Go(env.Guarded(func() { link.keepAlive(ctx) }))
	s.subscribed = s.subscribed && resumed
	return (&session{Source: s, env: env, out: out, link: link, resumed: resumed}).run(ctx)
}

// logIn reports whether the broker had kept a session for the client.
func (s *Source) logIn(link *link, broker broker, clientID string) (resumed bool, err error) {
	err = link.send(&packets.ConnectPacket{
		FixedHeader:  packets.FixedHeader{MessageType: packets.Connect},
		ProtocolName: "MQTT", ProtocolVersion: 4,
		ClientIdentifier: clientID,
		CleanSession:     s.cleanSession,
		Keepalive:        uint16(s.keepAlive.Seconds()),
		UsernameFlag:     broker.user != "" || broker.password != "", Username: broker.user,
		PasswordFlag: broker.password != "", Password: []byte(broker.password),
	})
	var packet packets.ControlPacket
	if err == nil {
		packet, _, err = link.receive(0)
	}
	if err != nil {
		return false, fmt.Errorf("%w, before it answered the login; check its port, and whether it needs mqtts:// or a client certificate", err)
	}
	answer, ok := packet.(*packets.ConnackPacket)
	if !ok {
		return false, errors.New("the server does not answer as an MQTT broker does; check the URL's port")
	}
	return answer.SessionPresent, loginRefusal(answer.ReturnCode, clientID)
}

func loginRefusal(code byte, clientID string) error {
	switch code {
	case packets.Accepted:
		return nil
	case packets.ErrRefusedBadProtocolVersion:
		return connector.Lasting(errors.New("the MQTT broker refuses version 3.1.1; allow that version on it"))
	case packets.ErrRefusedIDRejected:
		return connector.Lasting(fmt.Errorf("the MQTT broker refuses the client ID %q; set another with client_id", clientID))
	case packets.ErrRefusedBadUsernameOrPassword, packets.ErrRefusedNotAuthorised:
		return connector.Lasting(errors.New("the MQTT broker refuses the login; check the user and the password"))
	}
	return fmt.Errorf("the MQTT broker takes no clients just now (code %d)", code)
}
