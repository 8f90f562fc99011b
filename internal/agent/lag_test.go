package agent_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/storage"
)

// A laggard is node 1, whose fold of the units can be held up.
type laggard struct {
	brake    agent.Brake
	patience time.Duration
}

func (l *laggard) fit(c *node.Config) {
	limits := agent.DefaultLimits()
	if l.patience > 0 {
		limits.Patience = l.patience
	}
	if c.ID == 1 {
		c.Services = []service.Service{limits.ServeWithBrake(&l.brake)}
	}
}

func (l *laggard) hold(t *testing.T) (release func()) {
	release = sync.OnceFunc(l.brake("unit"))
	t.Cleanup(release)
	return release
}

func level(value string) client.Record {
	return client.Record{Key: []byte("/unit/0 level"), Value: []byte(value)}
}

// padding is more than a consumer fetches ahead.
func padding(name string) (records []client.Record) {
	for i := range 200 {
		records = append(records, client.Record{Key: fmt.Appendf(nil, "/unit/%s%d level", name, i), Value: []byte(bulk)})
	}
	return records
}

func (s *site) awaitLevel(at int, want string) {
	s.t.Helper()
	s.Until("the node answers", func() bool {
		status, _, body := s.request(at, http.MethodGet, "/agents/unit/0?lane=level")
		if status == http.StatusOK && body != want {
			s.t.Fatalf("got %s, want %s", body, want)
		}
		return status == http.StatusOK
	})
}

func TestASyncMissesNoWriteThatCompactionRemovesWhileItWaits(t *testing.T) {
	var l laggard
	s := plan{config: l.fit}.start(t)
	p := s.dial(1).send("@command(level)old", "@link(cart)").want("@linked(cart)")
	release := l.hold(t)
	s.produce("agent.unit", append(padding("a"), level("confirmed"))...)
	before := s.offsetCalls()
	p.send("@sync(level)")
	s.Until("the sync has its barrier", func() bool { return s.offsetCalls() > before })

	s.produce("agent.unit", append(padding("b"), level("latest"), client.Record{Key: []byte("/unit/none level")})...)
	s.Must(s.admin.AlterTopic(s.Ctx, "agent.unit", client.TombstoneTime(time.Millisecond)))
	s.Until("the confirmed write is compacted away", func() bool {
		return !slices.ContainsFunc(s.stored("agent.unit"), func(r client.Record) bool { return string(r.Value) == "confirmed" })
	})
	release()
	p.want("@linked(level)", "@event(level)latest", "@synced(level)")
}

func TestANodeAnswersNothingThatAForcedElectionHasLost(t *testing.T) {
	l := laggard{patience: 300 * time.Millisecond}
	s := plan{roles: append(slices.Clone(twoNodes), twoNodes[1], twoNodes[1]), config: l.fit}.start(t)
	s.place(2, 3, 4)
	s.Must(s.admin.AlterTopic(s.Ctx, "agent.unit", client.MinInSync(1)))
	s.Must(s.Members[2].Stop())
	s.Must(s.Members[3].Stop())
	s.produce("agent.unit", level("lost"), level("lost"))
	s.awaitLevel(1, `"lost"`)
	release := l.hold(t)
	s.produce("agent.unit", level("unread"))

	s.Must(s.Members[1].Stop())
	s.Must(s.Start(s.Ctx, s.Members[2]))
	s.Until("node 3 leads", func() bool {
		leader, err := s.admin.ElectLeader(s.Ctx, "agent.unit", 0, true)
		return err == nil && leader == 3
	})
	s.produce("agent.unit", level("new"))
	s.wantGet(1, "/agents/unit/0?lane=level", 503, "has not answered")
	release()
	s.awaitLevel(1, `"new"`)
	s.awaitMetric(1, `leat_agent_rebuilds_total{topic="agent.unit"}`, 1)
}

func TestAClientThatLeavesDuringASyncHasItsLaterCommandsStored(t *testing.T) {
	var l laggard
	s := plan{config: l.fit}.start(t)
	p := s.dial(1).send("@link(cart)").want("@linked(cart)")
	l.hold(t)
	before := s.offsetCalls()
	p.send("@command(level)1", "@sync(level)", "@command(publish)2")
	s.Until("the sync has its barrier", func() bool { return s.offsetCalls() > before })
	s.Must(p.Close(websocket.StatusNormalClosure, ""))
	s.awaitMetric(1, "leat_agent_sockets", 0)
	if got := len(s.stored("unit-events")); got != 1 {
		t.Errorf("%d commands are stored", got)
	}
}

func TestANewLinkToACommandLaneGetsNoEarlierCommand(t *testing.T) {
	var v valve
	s := plan{roles: twoNodes, config: v.fit}.start(t)
	s.placeTopic("unit-events", 1)
	first := s.dial(2).send("@link(publish)").want("@linked(publish)")
	v.set(true)
	sender := s.dial(1).send("@command(publish)earlier").confirm()
	second := s.dial(2).send("@auth", "@link(publish)").want("@authed")
	v.set(false)
	second.want("@linked(publish)")
	sender.send("@command(publish)later")
	first.want("@event(publish)earlier", "@event(publish)later")
	second.want("@event(publish)later")
}

func TestANodeThatCannotReadAllOfATypesStateAnswersForNoneOfIt(t *testing.T) {
	s := plan{roles: twoNodes}.start(t)
	s.place(1)
	s.Must(s.Members[1].Stop())
	for _, value := range []string{"1", "2", "3"} {
		s.produce("agent.unit", level(value))
	}
	types, _, err := s.admin.Definitions(s.Ctx, deploy.Kind)
	s.Must(err)
	replica := nodetest.ReplicaIn(s.Members[0].Config.FS, s.Members[0].Config.DataDir, storage.LogID{Topic: types[1].ID}) // the units'
	batches, err := replica.Batches()
	s.Must(err)
	s.Must(replica.Flip(batches[1], len(batches[1].Batch)-1))

	s.Must(s.Start(s.Ctx, s.Members[1]))
	s.wantGet(2, "/agents/city?lane=total", 503, "cannot read topic")
	s.dial(2).send("@sync(level)").wantClosed(websocket.StatusTryAgainLater, "cannot read topic")
	if !strings.Contains(s.log.String(), "cannot read an agent type's state") {
		t.Error("the damage is not in the log")
	}
}
