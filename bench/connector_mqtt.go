package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os/exec"
	"sync"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/leatstream/leat/internal/mosquittotest"
)

// mqttSources times the MQTT source and mosquitto_sub, each behind a publisher that never waits.
func (l *lab) mqttSources() (all []scenario) {
	for _, job := range []mqttJob{{qos: 1}, {qos: 0}} {
		name := smallSynced.name("connector/mqtt-source", fmt.Sprint("qos", job.qos))
		all = append(all, l.compare(name, l.runBytes/128/int64(smallSynced.size), job.source, "mosquitto_sub", job.sub))
	}
	return all
}

// An mqttJob publishes each order as a message.
type mqttJob struct{ qos byte }

func (j mqttJob) source(ctx context.Context, t *trip) (time.Duration, error) {
	mosquitto, err := startMosquitto(ctx, t.dir)
	if err != nil {
		return 0, err
	}
	defer mosquitto.Kill()
	source, err := t.startConnector(ctx, "mqtt-source", fmt.Sprintf("url: 'mqtt://%s', topic: %s, qos: %d, payload_output_type: raw", mosquitto.Addr(), topicName, j.qos))
	if err != nil {
		return 0, err
	}
	defer source.kill()
	if err := mosquitto.AwaitSubscriber(ctx, topicName); err != nil {
		return 0, err
	}
	session := j.session(t.orders)
	return t.timeIn(ctx, t.orders, func() error {
		return publish(ctx, mosquitto, session, func() error { return source.await(t.allStored(ctx)) })
	})
}

// sub's subscriber prints to nowhere, and exits after the last message.
func (j mqttJob) sub(ctx context.Context, t *trip) (time.Duration, error) {
	mosquitto, err := startMosquitto(ctx, t.dir)
	if err != nil {
		return 0, err
	}
	defer mosquitto.Kill()
	sub := mosquitto.Client(ctx, "mosquitto_sub", "-t", topicName, "-q", fmt.Sprint(j.qos), "-c", "-i", "bench", "-C", fmt.Sprint(t.orders.count()))
	if err := sub.Start(); err != nil {
		return 0, err
	}
	defer end(sub)
	if err := mosquitto.AwaitSubscriber(ctx, topicName); err != nil {
		return 0, err
	}
	session := j.session(t.orders)
	return timed(func() error { return publish(ctx, mosquitto, session, sub.Wait) })
}

// end kills a command and waits for it. Both fail if it has been waited for already.
func end(cmd *exec.Cmd) { _, _ = cmd.Process.Kill(), cmd.Wait() }

func startMosquitto(ctx context.Context, dir string) (*mosquittotest.Server, error) {
	return mosquittotest.New(ctx, dir, "allow_anonymous true", mosquittotest.Lossless)
}

// session returns all the packets of a publisher. They are valid, and a buffer takes all, so no write fails.
func (j mqttJob) session(orders series) []byte {
	var session bytes.Buffer
	login := packets.ConnectPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4, CleanSession: true}
	_ = login.Write(&session)
	message := packets.PublishPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: j.qos}, TopicName: topicName}
	_ = orders.each(func(order []byte) error {
		message.MessageID, message.Payload = message.MessageID%math.MaxUint16+1, order
		return message.Write(&session)
	})
	return session.Bytes()
}

// publish sends a session, and keeps its connection until received returns.
func publish(ctx context.Context, to *mosquittotest.Server, session []byte, received func() error) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", to.Addr())
	if err != nil {
		return err
	}
	var answers sync.WaitGroup
	defer answers.Wait()
	defer conn.Close()
	answers.Go(func() { _, _ = io.Copy(io.Discard, conn) })
	if _, err := conn.Write(session); err != nil {
		return err
	}
	return received()
}
