package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/leatstream/leat/internal/load"
)

// kafkaConfig takes a node's ID, roles and listeners, its address, and the controller's.
// The long timeouts let a cluster be paused, and no trial makes a node fail.
const kafkaConfig = `
node.id=%d
process.roles=%s
listeners=%s
advertised.listeners=PLAINTEXT://%s
controller.quorum.voters=1@%s
controller.listener.names=CONTROLLER
log.dirs=data
socket.send.buffer.bytes=-1
socket.receive.buffer.bytes=-1
replica.socket.receive.buffer.bytes=-1
message.max.bytes=16777216
num.replica.fetchers=4
replica.fetch.max.bytes=16777216
replica.fetch.response.max.bytes=67108864
log.segment.delete.delay.ms=0
log.initial.task.delay.ms=0
auto.leader.rebalance.enable=false
broker.session.timeout.ms=86400000
controller.quorum.fetch.timeout.ms=86400000
replica.lag.time.max.ms=86400000
connections.max.idle.ms=86400000
`

const kafkaLogConfig = `
appender.out.type=Console
appender.out.name=out
rootLogger=WARN,out
logger.ready.name=kafka.server.KafkaRaftServer
logger.ready.level=INFO
`

// kafkaJVM is what Kafka's own start script asks for, with its default heap.
var kafkaJVM = []string{
	"-Xms1G", "-Xmx1G", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35",
	"-XX:+ExplicitGCInvokesConcurrent", "-XX:MaxInlineLevel=15", "-Dlog4j2.configurationFile=log4j2.properties",
}

// kafkaClusterID is any 16 bytes in base64.
const kafkaClusterID = "bGVhdC1iZW5jaC1rYWZrYQ"

var (
	javaTool  = tool{"java", onPath("a JDK, 17 or later")}
	kafkaJars = tool{"kafka-4.4.0", func(ctx context.Context, name string) (string, error) {
		folder, err := toolsFolder(name)
		if err != nil {
			return "", err
		}
		return filepath.Join(folder, "*"), runCommand(command(ctx, "mvn", "-q", "-B", "-f", "kafka/pom.xml", "dependency:copy-dependencies", "-DoutputDirectory="+folder))
	}}
)

// A kafkaCluster is in KRaft mode. Its first node is also its only controller.
type kafkaCluster struct {
	servers
	dir       string
	addresses []string
}

func (l *lab) startKafkaCluster(ctx context.Context, dir string, nodes int) (*kafkaCluster, error) {
	jars, err := l.tools.path(ctx, kafkaJars)
	if err != nil {
		return nil, err
	}
	addresses, err := freeAddresses(nodes + 1)
	if err != nil {
		return nil, err
	}
	controller, java := addresses[nodes], slices.Concat(kafkaJVM, []string{"-cp", jars})
	all, err := l.startServers(ctx, dir, javaTool, "Kafka Server started", nodes, func(i int, dir string) ([]string, error) {
		roles, listeners := "broker", "PLAINTEXT://"+addresses[i]
		if i == 0 {
			roles, listeners = roles+",controller", listeners+",CONTROLLER://"+controller
		}
		for name, text := range map[string]string{
			"kafka.properties":  fmt.Sprintf(kafkaConfig, i+1, roles, listeners, addresses[i], controller),
			"log4j2.properties": kafkaLogConfig,
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return nil, err
			}
		}
		format := command(ctx, javaTool.name, "-cp", jars, "kafka.tools.StorageTool", "format", "-t", kafkaClusterID, "-c", "kafka.properties")
		format.Dir = dir
		return slices.Concat(java, []string{"kafka.Kafka", "kafka.properties"}), runCommand(format)
	})
	return &kafkaCluster{all, dir, addresses[:nodes]}, err
}

// warmKafka returns the cluster of a size that all trials share, since a JVM is slow until it
// has compiled its hot code. Between them it is paused, and takes nothing from other systems.
func (l *lab) warmKafka(ctx context.Context, nodes int) (c *kafkaCluster, err error) {
	if c = l.kafkas[nodes]; c != nil {
		c.signal(syscall.SIGCONT)
		return c, l.exerciseKafka(ctx, c, 1)
	}
	dir, err := os.MkdirTemp(l.dir, "kafka-")
	if err != nil {
		return nil, err
	}
	if c, err = l.startKafkaCluster(context.WithoutCancel(ctx), dir, nodes); err != nil {
		return nil, err
	}
	l.kafkas[nodes] = c
	const roundsForEachNode = 40
	return c, l.exerciseKafka(ctx, c, nodes*roundsForEachNode)
}

// exerciseKafka writes in bulk and a record at a time, while a consumer follows, and then reads it all.
func (l *lab) exerciseKafka(ctx context.Context, c *kafkaCluster, rounds int) error {
	b, err := openKafka(ctx, c, shape{size: 1 << 10, replicas: len(c.addresses), durability: synced}, kafkaLone)
	if err != nil {
		return err
	}
	defer b.client.Close()
	ignore := func([]byte) error { return nil }
	following, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	follower.Go(func() { _ = b.follow(following, ignore) }) // it ends only when stopped
	for i := 0; i < 2*rounds && err == nil; i++ {
		w := l.workload(b.size)
		w.Duration, w.InFlight = 300*time.Millisecond, []int{1, 100}[i%2]
		_, _, err = load.Produce(ctx, b, w)
	}
	stop()
	follower.Wait()
	if err := cmp.Or(err, b.Consume(ctx, ignore)); err != nil {
		return err
	}
	return b.deleteTopic(ctx)
}
