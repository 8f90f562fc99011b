//go:build interop

package examples_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
	"github.com/leatstream/leat/leattest/services"
)

func TestInteropPythonWorksThroughAnyOneNode(t *testing.T) {
	t.Parallel()
	python := newPython(t)
	for name, options := range map[string][]leattest.Option{"open": nil, "secured": {leattest.Secure()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := leattest.Start(t, append(options, leattest.Nodes(3), services.All())...)
			variables := asApplication(t, cluster)
			for i, address := range cluster.Addrs() {
				t.Run(fmt.Sprint("node ", i+1), func(t *testing.T) {
					w := python.with(t, variables...).with(t, "LEAT_CLUSTER="+address)
					killAMember(w, cluster.Client(), fmt.Sprint("orders-", i+1))
				})
			}
		})
	}
}

func TestInteropThePythonConsumerOutlivesItsNode(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t, leattest.Nodes(3), services.All())
	check(t, cluster.Client().Admin().CreateTopic(t.Context(), "orders"))
	addresses := cluster.Addrs()
	w := newPython(t).with(t, "LEAT_CLUSTER="+addresses[0]+","+addresses[1])

	cluster.Stop(2) // which leaves the consumer only node 1
	consumer := w.startPython("consumer.py", "orders", "packers")
	deliver := func(order string) {
		w.run(order, "python3", "producer.py", "orders")
		for line := range consumer.lines {
			if line == order {
				return
			}
		}
		t.Fatalf("the consumer ended before %q", order)
	}
	deliver("ann tea")
	cluster.Restart(2)
	cluster.AwaitHealthy()
	cluster.Kill(1)
	deliver("ann milk")
}

// The orders come to several times the 4 MiB that Python takes in one message.
const customers, orderCount, orderBytes = 30, 12_000, 1000

func order(n int) string { return fmt.Sprintf("customer-%d %0*d", n%customers, orderBytes, n) }

// killAMember has two members share a topic, and kills one in the middle of a reply.
func killAMember(w workspace, c *client.Client, topic string) {
	t := w.t
	check(t, c.Admin().CreateTopic(t.Context(), topic, client.Partitions(6)))
	victim := w.startPython("consumer.py", topic, "packers")
	survivor := w.startPython("consumer.py", topic, "packers")
	awaitSharing(t, c, topic, victim, survivor)

	var input strings.Builder
	numbers := map[string]int{}
	for n := range orderCount {
		input.WriteString(order(n) + "\n")
		numbers[order(n)] = n
	}
	w.run(input.String(), "python3", "producer.py", topic)

	var due [customers]int // how many of each customer's orders have been seen
	seen := 0
	take := func(line string) {
		n, isOrder := numbers[line]
		switch customer, nth := n%customers, n/customers; {
		case isOrder && nth > due[customer]:
			t.Fatalf("order %d came before an earlier one of its customer", n)
		case isOrder && nth == due[customer]:
			due[customer]++
			seen++
		}
	}
	takeUntil := func(member program, count int) {
		for seen < count {
			line, ok := <-member.lines
			if !ok {
				t.Fatalf("a member ended after %d of %d orders", seen, orderCount)
			}
			take(line)
		}
	}
	takeUntil(victim, 700) // past its first commit
	for _, line := range victim.kill() {
		take(line)
	}
	takeUntil(survivor, orderCount)
}

// awaitSharing sends greetings to every partition until each member has printed one.
func awaitSharing(t *testing.T, c *client.Client, topic string, members ...program) {
	p, err := c.Producer(t.Context(), topic)
	check(t, err)
	ticks := time.Tick(20 * time.Millisecond)
	for _, member := range members {
		for n, greeted := 0, false; !greeted; n++ {
			select {
			case _, greeted = <-member.lines:
				if !greeted {
					t.Fatal("a member ended before it had printed anything")
				}
			case <-ticks:
				check(t, p.Send(t.Context(), client.Record{Key: fmt.Append(nil, n), Value: []byte("hello")}))
			}
		}
	}
	check(t, p.Close(t.Context()))
}
