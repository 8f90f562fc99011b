package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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
		// It exits after the count, and its output goes nowhere.
		cmd := run.Client(ctx, "mosquitto_sub", "-t", topicName, "-q", fmt.Sprint(qos), "-c", "-i", "bench", "-C", fmt.Sprint(w.Count))
		rate, err := run.time(ctx, cmd, nil)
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
	config := filepath.Join(r.packets.dir, "connector.yml")
	text := fmt.Appendf(nil, "{name: bench, type: mqtt-source, topic: %s, parameters: {url: 'mqtt://%s', topic: %[1]s, qos: %[3]d, payload_output_type: raw}}",
		topicName, r.Addr(), r.qos)
	if err := os.WriteFile(config, text, 0o600); err != nil {
		return 0, err
	}
	cmd := node.command(ctx, "connector", "run", "-c", config)
	cmd.Env = append(os.Environ(), "LEAT_HOME="+filepath.Join(r.packets.dir, "home"))
	rate, err := r.time(ctx, cmd, func(ctx context.Context) (err error) {
		for stored := int64(0); err == nil && stored < r.manifest.Count(); {
			if err = pause(ctx, 5*time.Millisecond); err == nil {
				stored, err = node.Stored(ctx)
			}
		}
		return err
	})
	if err == nil {
		_, err = load.Consume(ctx, node, r.manifest)
	}
	return rate, err
}

// time runs from the first publication until done returns or, without that, the subscriber exits.
func (r *mqttRun) time(ctx context.Context, subscriber *exec.Cmd, done func(context.Context) error) (float64, error) {
	var complaints bytes.Buffer
	subscriber.Stderr = &complaints
	if err := subscriber.Start(); err != nil {
		return 0, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	var helpers errgroup.Group
	helpers.Go(func() error { defer stop(); return subscriber.Wait() })

	err := r.AwaitSubscriber(running, topicName)
	start := time.Now()
	if err == nil {
		err = r.publish(running, &helpers)
	}
	if err == nil && done != nil {
		err = done(running)
	} else if err == nil {
		err = helpers.Wait()
	}
	rate := float64(r.manifest.Count()) / time.Since(start).Seconds()
	_ = subscriber.Process.Kill() // fails only if it has exited already
	if _ = helpers.Wait(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", subscriber, err, &complaints)
	}
	return rate, nil
}

// publish sends every packet. The connection lasts until ctx ends, so that none is cut off.
func (r *mqttRun) publish(ctx context.Context, helpers *errgroup.Group) error {
	file, err := os.Open(r.packets.path())
	if err != nil {
		return err
	}
	defer file.Close()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr())
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	helpers.Go(func() error { _, _ = io.Copy(io.Discard, conn); return nil })
	login := packets.ConnectPacket{FixedHeader: packets.FixedHeader{MessageType: packets.Connect}, ProtocolName: "MQTT", ProtocolVersion: 4, CleanSession: true}
	if err = login.Write(conn); err == nil {
		_, err = io.Copy(conn, file)
	}
	return err
}
