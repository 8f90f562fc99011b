package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"
	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/load"
	"github.com/leatstream/leat/internal/mosquittotest"
)

func (l *lab) mqttSources() []scenario {
	return []scenario{l.mqttSource(smallSynced, 1), l.mqttSource(smallSynced, 0)}
}

// mqttSource times the MQTT source and mosquitto_sub, each behind a publisher that never waits.
func (l *lab) mqttSource(s shape, qos byte) scenario {
	w := workloadOf(l.runBytes/128, s.size)
	source := l.withLeat(s, func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		run, err := newMQTTRun(ctx, dir, qos, w)
		if err != nil {
			return 0, err
		}
		defer run.Kill()
		return run.timeSource(ctx, node)
	})
	sub := func(ctx context.Context, dir string) ([]float64, error) {
		run, err := newMQTTRun(ctx, dir, qos, w)
		if err != nil {
			return nil, err
		}
		defer run.Kill()
		rate, err := run.timeSub(ctx)
		return []float64{rate}, err
	}
	return scenario{
		rows:   []row{{name: s.name("connector/mqtt-source", fmt.Sprint("qos", qos)), unit: recordsPerSecond, baseline: "mosquitto_sub"}},
		trials: []trial{{leatColumn, source}, {baselineColumn, sub}},
	}
}

// An mqttRun is a broker, and a file of the packets that will be sent to it.
type mqttRun struct {
	*mosquittotest.Server
	qos      byte
	packets  inputFile
	manifest *load.Manifest
}

func newMQTTRun(ctx context.Context, dir string, qos byte, w load.Workload) (r *mqttRun, err error) {
	message := packets.PublishPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Publish, Qos: qos}, TopicName: topicName}
	r = &mqttRun{qos: qos, packets: inputFile{dir, func(to, value []byte) []byte {
		message.MessageID, message.Payload = message.MessageID%math.MaxUint16+1, value
		encoded := bytes.NewBuffer(to)
		_ = message.Write(encoded) // the topic is valid, and a buffer takes all
		return encoded.Bytes()
	}}}
	if r.manifest, _, err = load.Produce(ctx, r.packets, w); err != nil {
		return nil, err
	}
	r.Server, err = mosquittotest.New(ctx, dir, "allow_anonymous true", mosquittotest.Lossless)
	return r, err
}

func (r *mqttRun) timeSource(ctx context.Context, node *leatNode) (float64, error) {
	parameters := fmt.Sprintf("url: 'mqtt://%s', topic: %s, qos: %d, payload_output_type: raw", r.Addr(), topicName, r.qos)
	source, err := node.startConnector(ctx, r.packets.dir, "mqtt-source", parameters)
	if err != nil {
		return 0, err
	}
	defer source.kill()
	rate, err := r.time(ctx, func() error { return source.awaitRecords(ctx, node, r.manifest.Count()) })
	if err == nil {
		_, err = load.Consume(ctx, node, r.manifest)
	}
	return rate, err
}

// timeSub's subscriber prints to nowhere, and exits after the last message.
func (r *mqttRun) timeSub(ctx context.Context) (float64, error) {
	var running errgroup.Group
	ctx, stop := context.WithCancel(ctx)
	sub := r.Client(ctx, "mosquitto_sub", "-t", topicName, "-q", fmt.Sprint(r.qos), "-c", "-i", "bench", "-C", fmt.Sprint(r.manifest.Count()))
	running.Go(func() error { defer stop(); return runCommand(sub) })
	rate, err := r.time(ctx, running.Wait)
	stop()
	return rate, errors.Join(err, running.Wait())
}

// time runs from the first publication until received returns.
func (r *mqttRun) time(ctx context.Context, received func() error) (float64, error) {
	if err := r.AwaitSubscriber(ctx, topicName); err != nil {
		return 0, err
	}
	file, err := os.Open(r.packets.path())
	if err != nil {
		return 0, err
	}
	defer file.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr())
	if err != nil {
		return 0, err
	}
	var answers sync.WaitGroup
	defer answers.Wait()
	defer conn.Close()
	answers.Go(func() { _, _ = io.Copy(io.Discard, conn) })

	start := time.Now()
	login := packets.ConnectPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4, CleanSession: true}
	if err = login.Write(conn); err == nil {
		_, err = io.Copy(conn, file)
	}
	if err == nil {
		err = received()
	}
	return float64(r.manifest.Count()) / time.Since(start).Seconds(), err
}
