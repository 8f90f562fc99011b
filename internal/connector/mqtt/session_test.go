package mqtt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

const raw = "payload_output_type: raw"

func TestAcknowledgesOnlyWhatIsStored(t *testing.T) {
	t.Parallel()
	b, rig := startFake(t), nodetest.Start(t)
	c := rig.CreateTopic()
	connectortest.Start(t, c, sourceConfig(b.url(), "a", raw, "timeout: {secs: 2, nanos: 0}"))
	b.welcome()

	held, release := rig.HoldSyncs()
	defer release()
	for _, id := range []uint16{65535, 1, 2} {
		b.publish(id, "a", fmt.Sprint(id))
	}
	<-held
	for range 2 { // an early PUBACK would come before the second
		expect[*packets.PingreqPacket](b)
		b.answerPing()
	}
	release()
	b.expectAcks(65535, 1, 2)
	wantValues(t, c, "t", "65535", "1", "2")
}

func TestSessionGoesOn(t *testing.T) {
	t.Parallel()
	b, c := startFake(t), leattest.Start(t).Client()
	run := connectortest.Start(t, c, sourceConfig(b.url(), "a/#", raw))
	first := b.accept(packets.Accepted, false)
	if first.CleanSession || first.ClientIdentifier != connector.Identity(c, "in") || first.Keepalive != 60 || first.UsernameFlag {
		t.Errorf("the login is %v", first)
	}
	b.publish(1, "a", "before the answer")
	if asked := b.grant(1); asked.Topics[0] != "a/#" || asked.Qoss[0] != 1 {
		t.Errorf("the subscription is %v", asked)
	}
	b.expectAcks(1)
	run.AwaitState(client.TaskRunning)

	// A session that was kept is not subscribed to again, and one that was lost is.
	b.conn.Close()
	b.accept(packets.Accepted, true)
	b.publish(2, "a/b", "kept")
	b.expectAcks(2)
	b.conn.Close()
	b.accept(packets.ErrRefusedServerUnavailable, false)
	b.welcome()
	b.Must(run.Stop())

	run = connectortest.Start(t, c, sourceConfig(b.url(), "$share/g/b/+", raw, "retained: false"))
	if again := b.accept(packets.Accepted, true); again.ClientIdentifier != first.ClientIdentifier {
		t.Errorf("the client ID has changed to %s", again.ClientIdentifier)
	}
	b.grant(1)
	retained := message(9, "b/c", "retained")
	retained.Retain = true
	b.Must(retained.Write(b.conn))
	for i, topic := range []string{"a/b", "b", "b/", "b/c", "b/c/d"} {
		b.publish(uint16(i+1), topic, topic)
	}
	b.expectAcks(9, 1, 2, 3, 4, 5)
	wantPhrases(t, run.Log(), "earlier filter")

	exactlyOnce := message(6, "b/c", "QoS 2")
	exactlyOnce.Qos = 2
	b.Must(exactlyOnce.Write(b.conn))
	id := expect[*packets.PubrecPacket](b).MessageID
	b.Must((&packets.PubrelPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Pubrel, Qos: 1}, MessageID: id}).Write(b.conn))
	if id := expect[*packets.PubcompPacket](b).MessageID; id != 6 {
		t.Errorf("message %d was completed", id)
	}
	wantValues(t, c, "t", "before the answer", "kept", "b/", "b/c", "QoS 2")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	b, c := startFake(t), leattest.Start(t).Client()
	config := sourceConfig(strings.Replace(b.url(), "//", "//meter-7:${{ secrets.WORD }}@", 1)+"?client_id=mine", "meter-7/#", "client_id: other")
	config = strings.Replace(config, "topic: t", "topic: t, secrets: [{name: WORD}]", 1)
	const password = "p@ss/w:rd#%20"
	for _, test := range []struct {
		login, subscription byte
		want                string
	}{
		{login: packets.ErrRefusedNotAuthorised, want: "refuses the login"},
		{login: packets.ErrRefusedIDRejected, want: `refuses the client ID "mine"`},
		{subscription: 0x80, want: "refuses the subscription"},
		{subscription: 0, want: "grants only QoS 0"},
	} {
		run := connectortest.Options{Secrets: map[string]string{"WORD": password}}.Start(t, c, config)
		if login := b.accept(test.login, false); login.Username != "meter-7" || string(login.Password) != password {
			t.Errorf("the login is as %q with %q", login.Username, login.Password)
		}
		if test.login == packets.Accepted {
			b.grant(test.subscription)
		}
		err := run.Wait()
		wantPhrases(t, err, test.want)
		if shown := fmt.Sprint(err, run.Log()); strings.Contains(shown, "meter-7") || strings.Contains(shown, "w:rd") {
			t.Errorf("the login is shown: %s", shown)
		}
	}
}

func TestSilentBrokerIsLeft(t *testing.T) {
	t.Parallel()
	b := startFake(t)
	run := connectortest.Start(t, leattest.Start(t).Client(), sourceConfig(b.url(), "a", "timeout: 1"))
	b.accept(packets.Accepted, false)
	wantPhrases(t, run.AwaitState(client.TaskRetrying).LastError, "silent for 1s")

	b.accept(packets.Accepted, true)
	expect[*packets.SubscribePacket](b)
	b.answerPing()
	b.answerPing()
	run.Await(func(s connectortest.Status) bool {
		return strings.Contains(s.LastError, "does not answer the subscription")
	})
}
