package cli_test

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

type partitionStatus struct {
	Leader   int
	Replicas []int
}

func (s *shell) partitions() (partitions []partitionStatus) {
	s.t.Helper()
	s.decode(&partitions, "partition", "list")
	return partitions
}

func (s *shell) wantNothingOn(id int) {
	s.t.Helper()
	for i, p := range s.partitions() {
		if slices.Contains(p.Replicas, id) {
			s.t.Fatalf("partition %d is still on node %d: %+v", i, id, p)
		}
	}
}

func (s *shell) signalNode(id int, signal syscall.Signal) {
	s.t.Helper()
	nodes := s.status().Nodes
	i := slices.IndexFunc(nodes, func(n nodeStatus) bool { return n.ID == id && n.PID != 0 })
	if i < 0 {
		s.t.Fatalf("node %d is not running: %+v", id, nodes)
	}
	check(s.t, syscall.Kill(nodes[i].PID, signal))
}

func (s *shell) awaitHealth() {
	s.t.Helper()
	s.awaitStatus("The cluster is healthy")
}

// awaitStatus repeats `cluster status`, which must always succeed, until its output matches.
func (s *shell) awaitStatus(pattern string) {
	s.t.Helper()
	var output string
	if !eventually(func() bool {
		output = s.run("cluster", "status")
		return regexp.MustCompile(pattern).MatchString(output)
	}) {
		s.t.Fatalf("the status never matched %q:\n%s", pattern, output)
	}
}

// answer runs a command on a terminal, and answers its question.
func (s *shell) answer(keys, command string) *terminal {
	s.t.Helper()
	term := s.terminal(strings.Fields(command)...)
	term.screen.await(`^[A-Z].*\? \[y/N\] $`)
	term.press(keys)
	return term
}

func wantMatch(t testing.TB, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("no %q in:\n%s", pattern, text)
	}
}

// wantGone checks that a node of ours has let go of its port.
func wantGone(t testing.TB, node nodeStatus) {
	t.Helper()
	if !eventually(func() bool {
		listener, err := net.Listen("tcp", node.Addr)
		return err == nil && listener.Close() == nil
	}) {
		t.Errorf("node %d still holds %s", node.ID, node.Addr)
	}
}

const trafficFormat = "{{partition}} {{offset}} {{key}} {{value}}"

// traffic is a `leat produce` that is fed numbered records, and a `leat consume` that follows it.
type traffic struct {
	t                  testing.TB
	producer, consumer *process
	sent               atomic.Int64
	stopFeeding        func()
}

func (s *shell) startTraffic() *traffic {
	tr := &traffic{t: s.t, producer: s.command("produce", "t", "--key-separator", ":")}
	input := tr.producer.pipeIn()
	tr.producer.start()
	tr.consumer = s.command("consume", "t", "-B", "-F", trafficFormat).start()

	stop := make(chan struct{})
	var feeding sync.WaitGroup
	feeding.Go(func() {
		defer input.Close()
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stop:
				return
			case <-tick:
			}
			var lines []byte
			for range 10 {
				lines = fmt.Appendf(lines, "%[1]d:value-%[1]d\n", tr.sent.Add(1))
			}
			if _, err := input.Write(lines); err != nil {
				return // the producer's exit status says why
			}
		}
	})
	tr.stopFeeding = sync.OnceFunc(func() { close(stop); feeding.Wait() })
	s.t.Cleanup(tr.stopFeeding)
	tr.awaitMore()
	return tr
}

// awaitMore returns once the consumer has caught up with records that are yet to be sent.
func (tr *traffic) awaitMore() {
	tr.t.Helper()
	tr.awaitConsumed(tr.sent.Load() + 1)
}

func (tr *traffic) awaitConsumed(count int64) {
	tr.t.Helper()
	if !eventually(func() bool { return int64(strings.Count(tr.consumer.stdout.String(), "\n")) >= count }) {
		tr.t.Fatalf("the consumer never had %d records", count)
	}
}

func (tr *traffic) finish() {
	tr.t.Helper()
	tr.stopFeeding()
	tr.producer.wantExit(0)
	tr.awaitConsumed(tr.sent.Load())
	tr.consumer.signal(syscall.SIGINT)
	tr.consumer.wantExit(0)
	tr.wantAllOnce(tr.consumer.stdout.String())
}

// wantAllOnce checks that a consumer printed every record once, and each partition's in order.
func (tr *traffic) wantAllOnce(output string) {
	tr.t.Helper()
	var seen ledger
	numbers := map[int]bool{}
	for line := range strings.Lines(output) {
		var partition, key, value int
		var offset int64
		if _, err := fmt.Sscanf(line, "%d %d %d value-%d\n", &partition, &offset, &key, &value); err != nil || key != value || int64(key) > tr.sent.Load() {
			tr.t.Fatalf("%q was never sent", line)
		}
		check(tr.t, seen.enter(partition, offset, key))
		numbers[key] = true
	}
	if sent := tr.sent.Load(); seen.total.Load() != sent || int64(len(numbers)) != sent {
		tr.t.Fatalf("%d records were sent, and %d read, of which %d differ", sent, seen.total.Load(), len(numbers))
	}
}
