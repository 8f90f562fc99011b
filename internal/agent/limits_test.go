package agent_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/node"
)

var bulk = strings.Repeat("x", 32<<10)

// jammed returns a peer that is linked to a lane, and has asked for more than the kernel can
// hold. So the node can send it nothing until it reads.
func (s *site) jammed(lane string) peer {
	p := s.dial(1).send("@link" + lane).want("@linked" + lane)
	for i := range 4 {
		p.send(fmt.Sprintf("@command(/unit/jam,shoppingCart)@update(key:%d)%s", i, bulk))
	}
	for range 48 {
		p.send("@sync(/unit/jam,shoppingCart)")
	}
	p.send("@link(/unit/jam,level)")
	return p
}

func smallQueues(l *agent.Limits) { l.QueueBytes = 64 << 10 }

func TestASlowClientGetsTheLatestValueAndHoldsUpNobody(t *testing.T) {
	s := plan{limits: smallQueues}.start(t)
	slow := s.jammed("(level)")
	s.awaitMetric(1, `leat_agent_links{topic="agent.unit"}`, 3)
	fast := s.dial(1).send("@link(level)").want("@linked(level)")
	for i := range 10 {
		fast.send("@command(level)" + bulk + strconv.Itoa(i)).want("@event(level)" + bulk + strconv.Itoa(i))
	}
	for slow.next() != `@linked(node:"/unit/jam",lane:level)` {
		continue
	}
	slow.want("@event(level)" + bulk + "9").confirm()
}

func TestAClientThatOverflowsIsClosedAndHoldsUpNobody(t *testing.T) {
	for name, p := range map[string]plan{
		"its queue":         {limits: smallQueues},
		"the node's budget": {config: func(c *node.Config) { c.Limits.Memory = 128 << 10 }},
	} {
		t.Run(name, func(t *testing.T) {
			s := p.start(t)
			slow := s.jammed("(publish)")
			s.awaitMetric(1, `leat_agent_links{topic="agent.unit"}`, 3)
			fast := s.dial(1).send("@link(publish)").want("@linked(publish)")
			for range 5 {
				fast.send("@command(publish)" + bulk).want("@event(publish)" + bulk)
			}
			s.awaitMetric(1, `leat_agent_links{topic="agent.unit"}`, 1)
			slow.wantClosed(websocket.StatusTryAgainLater, "too far behind")
			fast.confirm()
		})
	}
}

func TestAClientThatStallsIsDropped(t *testing.T) {
	s := plan{limits: func(l *agent.Limits) { l.Stall = 200 * time.Millisecond }}.start(t)
	s.jammed("(level)")
	s.awaitMetric(1, `leat_agent_socket_failures_total{reason="too_slow"}`, 1)
	s.awaitMetric(1, "leat_agent_sockets", 0)
}

func TestASocketIsHeldToTheNodesLimits(t *testing.T) {
	const most = 20_000
	s := plan{
		limits: func(l *agent.Limits) { l.MessageBytes = most },
		config: func(c *node.Config) { c.Limits.SubscriptionsPerConnection, c.Limits.Patience = 2, time.Second },
	}.start(t)
	ofSize := func(bytes int) string {
		const head = "@command(/unit/0,level)"
		return head + bulk[:bytes-len(head)]
	}
	p := s.dial(1).send(ofSize(4095), ofSize(4096), ofSize(4097), ofSize(most)).confirm()
	p.send(ofSize(most+1)).wantClosed(websocket.StatusMessageTooBig, "over the limit of 20000 bytes")
	if got := len(s.stored("agent.unit")); got != 4 {
		t.Errorf("%d commands are stored", got)
	}

	p = s.dial(1).send("@link(level)", "@link(level)", "@link(cart)", "@unlink(cart)", "@link(total)")
	p.want("@linked(level)", "@linked(level)", "@linked(cart)", "@unlinked(cart)", "@linked(total)")
	p.send("@link(cart)").wantClosed(websocket.StatusTryAgainLater, "2 subscriptions")

	p = s.dial(1)
	unfinished, err := p.Writer(s.Ctx, websocket.MessageText)
	s.Must(err)
	_, err = unfinished.Write([]byte(ofSize(most)))
	s.Must(err)
	s.awaitMetric(1, `leat_agent_socket_failures_total{reason="too_slow"}`, 1)
}

func TestMessagesThatWaitForMemoryGiveItBack(t *testing.T) {
	s := plan{config: func(c *node.Config) { c.Limits.Memory = 8 << 20 }}.start(t)
	long, dense := strings.Repeat(bulk, 40), "{"+strings.Repeat("1,", 20_000)+"1}"
	first, second := s.dial(1), s.dial(1)
	for _, value := range []string{long, dense, long} {
		first.send("@command(level)" + value)
		second.send("@command(level)" + value)
		first.confirm()
		second.send("@sync(level)"+value, "@unlink(level)").want("@linked(level)", "@event(level)"+value, "@synced(level)", "@unlinked(level)")
	}
}

func TestADeletedTypesLinksAreNoLongerSubscriptions(t *testing.T) {
	s := plan{config: func(c *node.Config) { c.Limits.SubscriptionsPerConnection = 2 }}.start(t)
	p := s.dial(1).send("@link(total)", "@link(level)").want("@linked(total)", "@linked(level)")
	s.Must(deploy.Delete(s.Ctx, s.admin, "city"))
	p.want("@unlinked(total)@nodeNotFound").confirm()
	p.send("@link(cart)").want("@linked(cart)")
}
