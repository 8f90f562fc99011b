package agent_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
)

// place puts the units' state on some nodes, of which the first leads.
func (s *site) place(nodes ...int) { s.placeTopic("agent.unit", nodes...) }

func (s *site) placeTopic(topic string, nodes ...int) {
	s.Must(s.admin.MovePartition(s.Ctx, topic, 0, nodes...))
	s.Until("the topic has moved", func() bool {
		leader, err := s.admin.ElectLeader(s.Ctx, topic, 0, false)
		return err == nil && leader == nodes[0]
	})
	s.Must(s.AwaitHealthy(s.Ctx))
}

func TestEveryNodeHasEveryWriteAtOnceAndThroughAFailover(t *testing.T) {
	s := plan{roles: testcluster.DefaultRoles(3)}.start(t)
	s.place(1, 2, 3)
	peers := []peer{s.dial(1), s.dial(2), s.dial(3)}
	for i := range 9 {
		peers[i%3].send("@command(level)" + strconv.Itoa(i)).confirm()
		s.wantGet((i+1)%3+1, "/agents/city?lane=total", 200, strconv.Itoa(i))
	}

	watcher := peers[2].send("@link(total)").want("@linked(total)")
	s.Must(s.Members[0].Kill())
	peers[1].send("@command(level)9", "@sync(level)").want("@linked(level)", "@event(level)9", "@synced(level)")
	watcher.want("@event(total)9")

	s.Must(s.Start(s.Ctx, s.Members[0]))
	s.dial(1).send("@link(level)").want("@linked(level)").confirm() // it is spared the history
	s.wantGet(1, "/agents/city?lane=total", 200, "9")

	s.Must(s.Members[2].Stop())
	watcher.wantClosed(websocket.StatusGoingAway, "this node is stopping")
}

func TestADeposedLeaderAnswersNothingStale(t *testing.T) {
	hasty := agent.DefaultLimits()
	hasty.Patience = 300 * time.Millisecond
	s := plan{roles: append(slices.Clone(twoNodes), twoNodes[1]), config: func(c *node.Config) {
		if c.ID == 2 {
			c.Services = []service.Service{hasty.Serve}
		}
	}}.start(t)
	s.place(2, 1, 3)
	writer := s.dial(1).send("@command(level)1").confirm()
	s.awaitLevel(2, "1")

	s.Network.Split(s.Members[1].Host, s.Members[0].Host)
	s.Network.Split(s.Members[1].Host, s.Members[2].Host)
	writer.send("@command(level)2").confirm()
	s.wantGet(2, "/agents/unit/0?lane=level", 503, "has not answered")
	s.dial(2).send("@sync(level)").wantClosed(websocket.StatusTryAgainLater, "has not answered")
	s.Network.Heal()
	s.awaitLevel(2, "2")
}

func TestALinkToACommandLaneGetsItsCommandsFromEveryNodeAsTheyWereSent(t *testing.T) {
	s := plan{roles: twoNodes}.start(t)
	s.create("{name: bell, node: /bell, lanes: {a: {type: command, topic: unit-events}, b: {type: command, topic: rings}}}")
	sender := s.dial(1).send("@command(publish)early").confirm()
	p := s.dial(2).send("@link(publish)", "@link(/bell,b)").want("@linked(publish)", `@linked(node:"/bell",lane:b)`)

	s.produce("unit-events",
		client.Record{Key: []byte("/unit/0"), Value: []byte(`"no command"`)},
		client.Record{Key: []byte("/bell"), Value: []byte(`"forged"`), Headers: []client.Header{{Key: "leat-lane", Value: []byte("b")}}})
	sender.send("@command(/bell,a)other", "@command(/unit/1,publish)other")
	for _, body := range []string{"", "1.5", `"a b"`, "{a:{1,2}}", "@P{a:1}", "%AQI=", "{a:1,a:2}", `{"$0":x}`} {
		sender.send("@command(publish)" + body)
		p.want("@event(publish)" + body)
	}
}

// A valve can part a node from the others so that its streams end, where a split would only delay them.
type valve struct {
	mu    sync.Mutex
	shut  bool
	conns []net.Conn
}

func (v *valve) fit(c *node.Config) {
	dial := c.Dialer
	if c.ID != 2 {
		return
	}
	c.Dialer = func(ctx context.Context, address string) (net.Conn, error) {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.shut {
			return nil, errors.New("the valve is shut")
		}
		conn, err := dial(ctx, address)
		if err == nil {
			v.conns = append(v.conns, conn)
		}
		return conn, err
	}
}

func (v *valve) set(shut bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, conn := range v.conns {
		_ = conn.Close()
	}
	v.shut, v.conns = shut, nil
}

func TestAnOvertakenNodeRebuildsAndItsLinksSeeTheDifference(t *testing.T) {
	var v valve
	s := plan{roles: twoNodes, config: v.fit}.start(t)
	s.place(1)
	s.Must(s.admin.AlterTopic(s.Ctx, "agent.unit", client.TombstoneTime(time.Millisecond)))
	writer := s.dial(1).send("@command(cart)@update(key:kept)1", "@command(cart)@update(key:lost)1").confirm()
	p := s.dial(2).send("@link(cart)").want("@linked(cart)")

	v.set(true)
	writer.send("@command(cart)@update(key:brief)1", "@command(cart)@remove(key:lost)", "@command(cart)@remove(key:brief)").confirm()
	s.Until("the tombstones are dropped", func() bool { return len(s.stored("agent.unit")) == 1 })
	v.set(false)
	p.want("@event(cart)@remove(key:lost)")
	p.send("@sync(cart)").want("@event(cart)@update(key:kept)1", "@synced(cart)") // the topic's last offset has no record
	s.awaitMetric(2, `leat_agent_rebuilds_total{topic="agent.unit"}`, 1)
	writer.send("@command(cart)@update(key:later)1")
	p.want("@event(cart)@update(key:later)1")
}

// offsetCalls counts the times that node 1 has said where a topic ends.
func (s *site) offsetCalls() int {
	_, _, text := s.request(1, http.MethodGet, "/metrics")
	count, err := strconv.Atoi(regexp.MustCompile(`code="OK",method="[^"]*ListOffsets"} (\d+)`).FindStringSubmatch(text)[1])
	s.Must(err)
	return count
}

func TestSyncsThatWaitTogetherShareABarrier(t *testing.T) {
	const syncs = 100
	var v valve
	s := plan{roles: twoNodes, config: v.fit}.start(t)
	s.place(1)
	p := s.dial(2).send("@link(level)").want("@linked(level)")
	before := s.offsetCalls()

	v.set(true)
	p.send(slices.Repeat([]string{"@sync(level)"}, syncs)...)
	var pinging sync.WaitGroup
	defer pinging.Wait()
	pinging.Go(func() {
		if err := p.Ping(s.Ctx); err != nil { // the answer shows that the syncs have been read
			t.Error(err)
		}
		v.set(false)
	})
	p.want(slices.Repeat([]string{"@event(level)", "@synced(level)"}, syncs)...)
	if calls := s.offsetCalls() - before; calls > 5 {
		t.Errorf("%d syncs took %d calls", syncs, calls)
	}
}

func TestACommandThatFailsLaterClosesTheSocket(t *testing.T) {
	s := plan{}.start(t)
	p := s.dial(1).send("@command(publish)1").confirm()
	s.Must(s.admin.DeleteTopic(s.Ctx, "unit-events"))
	p.send("@command(publish)2").wantClosed(websocket.StatusInternalError, "unit-events")
}
