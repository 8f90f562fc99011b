package agent_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
)

func TestTheLifeOfALink(t *testing.T) {
	s := plan{}.start(t)
	p := s.dial(1)
	p.send("@sync(level)").want("@linked(level)", "@event(level)", "@synced(level)")
	p.send("@command(level)7").want("@event(level)7")
	p.send("@sync(level)").want("@event(level)7", "@synced(level)")
	p.send("@link(level)").want("@linked(level)")
	p.send("@unlink(level)", "@unlink(level)", "@command(level)8").want("@unlinked(level)").confirm()
	p.send("@link(level)", `@command(level){"a": [1, 2]}`).want("@linked(level)", "@event(level){a:{1,2}}")
	p.send("@link(node:unit/%30,lane:level)", "@unlink(level)").want(`@linked(node:"unit/%30",lane:level)`, "@unlinked(level)")
	p.send("@command(level)").want(`@event(node:"unit/%30",lane:level)`)

	p.send("@command(node:/none,lane:level)1", "@command(node:/unit/0,lane:none)1", "@link(node:/unit/0,lane:none)", "@sync(node:/none,lane:level)")
	p.want(`@unlinked(node:"/unit/0",lane:none)@laneNotFound`, `@unlinked(node:"/none",lane:level)@nodeNotFound`)
	p.send("@auth{token:any}", "@deauth").want("@authed", "@deauthed")
	s.Must(p.Write(s.Ctx, websocket.MessageBinary, []byte("@link(/city,total)\n")))
	p.want("@linked(total)")
	s.awaitMetric(1, "leat_agent_stray_commands_total", 2)
	s.awaitMetric(1, `leat_agent_links{topic="agent.unit"}`, 1)

	s.Must(p.Close(websocket.StatusNormalClosure, ""))
	s.awaitMetric(1, `leat_agent_links{topic="agent.unit"}`, 0)
	s.awaitMetric(1, "leat_agent_sockets", 0)

	conn, _, err := websocket.Dial(s.Ctx, s.url(1, "/"), &websocket.DialOptions{HTTPClient: s.web, Subprotocols: []string{"warp0"}}) //nolint:bodyclose // Dial does
	s.Must(err)
	if s.Must(conn.CloseNow()); conn.Subprotocol() != "warp0" {
		t.Errorf("the subprotocol is %q", conn.Subprotocol())
	}
}

func TestClearDropAndTakeAreRemovalsThatFollowEarlierCommands(t *testing.T) {
	s := plan{}.start(t)
	p := s.dial(1)
	for _, key := range []string{"e", "d", "c", "b", "a"} {
		p.send("@command(cart)@update(key:" + key + ")1")
	}
	p.send("@command(cart)@drop(1)", "@command(cart)@take(3)", "@command(cart)@remove(key:c)", "@sync(cart)")
	p.want("@linked(cart)", "@event(cart)@update(key:b)1", "@event(cart)@update(key:d)1", "@synced(cart)")
	p.send("@command(cart)@clear").want("@event(cart)@remove(key:b)", "@event(cart)@remove(key:d)")
	s.wantGet(1, "/agents/city?lane=cart", 200, "{}")
}

func TestALaneAsJSON(t *testing.T) {
	s := plan{}.start(t)
	s.wantGet(1, "/agents/unit/0?lane=level", 200, "null")
	s.dial(1).send(
		"@command(level)0.1", `@command(node:"/unit/a%2Fb",lane:level)0.2`,
		`@command(cart)@update(key:"a\"b")@P{x:{1,2}}`, "@command(cart)@update(key:7)seven", "@command(cart)@update(key:empty)",
	).confirm()
	s.wantGet(1, "/agents/unit/a%2fb?lane=level", 200, "0.2")
	s.wantGet(1, "/agents/city?lane=total", 200, "0.3")
	s.wantGet(1, "/agents/city?lane=levels", 200, `{"/unit/0":0.1,"/unit/a%2Fb":0.2}`)
	s.wantGet(1, "/agents/unit/0?lane=shoppingCart", 200, `{"a\"b":{"@P":null,"x":[1,2]},"empty":null,"$2":{"$key":7,"$value":"seven"}}`)
	s.wantGet(1, "/agents/unit/0?lane=publish", 400, "unit-events")
	s.wantGet(1, "/agents/unit/0?lane=none", 404, "no lane")
	s.wantGet(1, "/agents/unit?lane=level", 404, "no agent type")
	for _, query := range []string{"", "?lane=level&lane=level", "?lane=level&from=0", "?lane=%"} {
		s.wantGet(1, "/agents/unit/0"+query, 400, "the one parameter lane")
	}
	s.wantGet(1, "/", http.StatusNotFound, "")
}

func TestACommandThatIsRefusedClosesTheSocketAfterThoseBeforeIt(t *testing.T) {
	s := plan{}.start(t)
	for i, c := range []struct{ message, reason string }{
		{"@command(level)hello world", ""},
		{"", ""},
		{"@event(level)1", "for a server to send"},
		{"@command(total)1", "fed or derived"},
		{"@command(cart)1", "takes @update"},
	} {
		s.dial(1).send("@command(level)"+strconv.Itoa(i), c.message).wantClosed(websocket.StatusInvalidFramePayloadData, c.reason)
		s.wantGet(1, "/agents/unit/0?lane=level", 200, strconv.Itoa(i))
	}
	s.awaitMetric(1, `leat_agent_socket_failures_total{reason="invalid"}`, 5)

	s.Must(s.admin.AlterTopic(s.Ctx, "unit-events", client.MaxRecordSize(1024)))
	s.dial(1).send("@command(publish)"+strings.Repeat("x", 2000)).wantClosed(websocket.StatusMessageTooBig, "a command was not stored")
	linked := s.dial(1).send("@link(publish)").want("@linked(publish)")
	s.Must(s.admin.DeleteTopic(s.Ctx, "unit-events"))
	linked.wantClosed(websocket.StatusInternalError, "unit-events")
	s.dial(1).send("@command(publish)1").wantClosed(websocket.StatusInternalError, "unit-events")
}

func TestCommandsKeepTheirOrderAndOutlastTheirSocket(t *testing.T) {
	const count = 3000
	s := plan{}.start(t)
	p := s.dial(1)
	for i := range count {
		p.send(fmt.Sprintf("@command(node:/unit/foo,lane:publish){n:%d}", i))
	}
	s.Must(p.Close(websocket.StatusNormalClosure, ""))
	s.awaitMetric(1, "leat_agent_sockets", 0)
	records := s.stored("unit-events")
	for i, record := range records {
		if want := fmt.Sprintf(`{"n":%d}`, i); string(record.Key) != "/unit/foo" || string(record.Value) != want {
			t.Fatalf("record %d is %s=%s", i, record.Key, record.Value)
		}
	}
	if len(records) != count {
		t.Errorf("%d records are stored", len(records))
	}
}

func TestAMessageThatIsCutShortIsNoCommand(t *testing.T) {
	s := plan{}.start(t)
	p := s.dial(1).confirm()
	w, err := p.Writer(s.Ctx, websocket.MessageText)
	s.Must(err)
	_, err = w.Write([]byte("@command(/unit/0,level)12"))
	s.Must(err)
	s.Must(p.Ping(p.CloseRead(s.Ctx))) // it flushes the fragment
	s.Must(p.CloseNow())
	s.awaitMetric(1, "leat_agent_sockets", 0)
	s.wantGet(1, "/agents/unit/0?lane=level", 200, "null")
}

func TestATypeComesAndGoesWithItsState(t *testing.T) {
	s := plan{}.start(t)
	p := s.dial(1).send("@command(level)1", "@link(level)", "@link(publish)").want("@linked(level)", "@linked(publish)")
	s.Must(deploy.Delete(s.Ctx, s.admin, "city"))
	s.Must(deploy.Delete(s.Ctx, s.admin, "unit"))
	for range 2 {
		if got := p.next(); !strings.HasPrefix(got, "@unlinked(") || !strings.HasSuffix(got, "@nodeNotFound") {
			t.Fatalf("got %s", got)
		}
	}
	s.Must(s.admin.DeleteTopic(s.Ctx, "unit-events"))
	s.create(unitType)
	p.send("@sync(level)").want("@linked(level)", "@event(level)", "@synced(level)")
	p.send("@command(level)2").want("@event(level)2")
	p.send("@link(publish)", "@command(publish)3").want("@linked(publish)", "@event(publish)3")
}

func TestBadDefinitionsAndRecordsHarmNothingElse(t *testing.T) {
	s := plan{}.start(t)
	_, version, err := s.admin.Definitions(s.Ctx, deploy.Kind)
	s.Must(err)
	var all []client.NewDefinition
	for name, text := range map[string]string{
		"garbled": "{", "misnamed": "{name: other, node: /other, lanes: {v: {type: value}}}",
		"overlapping": "{name: overlapping, node: /unit/0, lanes: {v: {type: value}}}",
		"a-follower":  "{name: a-follower, node: /follower, lanes: {v: {type: value, from: {node: /sound, lane: v}}}}",
		"sound":       "{name: sound, node: /sound, lanes: {v: {type: value}}}",
	} {
		all = append(all, client.NewDefinition{Definition: client.Definition{Kind: deploy.Kind, Name: name, Text: text, Topic: "agent." + name}})
	}
	s.Must(s.admin.CreateDefinitions(s.Ctx, version, all...))
	s.produce("agent.sound", client.Record{Key: []byte("junk"), Value: []byte("1")}, client.Record{Key: []byte("/sound v"), Value: []byte("2")})
	s.wantGet(1, "/agents/follower?lane=v", 200, "2")
	s.wantGet(1, "/agents/unit/0?lane=v", 404, "no lane")
	s.wantGet(1, "/agents/other?lane=v", 404, "no agent type")
	s.awaitMetric(1, `leat_agent_skipped_records_total{topic="agent.sound"}`, 1)
	if got := strings.Count(s.log.String(), "cannot serve an agent type"); got != 3 {
		t.Errorf("%d types were left out", got)
	}
}
