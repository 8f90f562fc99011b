package agent_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// twoNodes has one controller, so that the second node's fate leaves the quorum alone.
var twoNodes = [][]leatv1.Role{{leatv1.Role_ROLE_SC, leatv1.Role_ROLE_SPU}, {leatv1.Role_ROLE_SPU}}

func TestTokensGovernLanes(t *testing.T) {
	s := plan{secure: true, roles: twoNodes}.start(t)
	writer := s.token("writer", client.Rights{Write: []string{"agent.unit"}})
	mayor := s.token("mayor", client.Rights{Read: []string{"agent.city"}})
	publisher := s.token("publisher", client.Rights{Read: []string{"unit-events"}, Write: []string{"unit-events"}})

	for at := 1; at <= 2; at++ { // one of them reads the state from the other
		s.dial(at, writer).send("@command(level)5", "@sync(level)").want("@unlinked(level)")
		s.dial(at, mayor).send("@link(level)", "@link(publish)", "@sync(total)").
			want("@unlinked(level)", "@unlinked(publish)", "@linked(total)", "@event(total)5", "@synced(total)")
	}
	s.dial(1, mayor).send("@auth"+mayor).wantClosed(websocket.StatusInvalidFramePayloadData, "") // as swimos sends a bare token
	s.dial(1, mayor).send("@command(level)6").wantClosed(websocket.StatusPolicyViolation, `mayor may not write topic "agent.unit"`)
	s.dial(1, writer).send("@command(publish)6").wantClosed(websocket.StatusPolicyViolation, `writer may not write topic "unit-events"`)
	s.dial(1, publisher).send("@sync(publish)", "@command(publish)6").want("@linked(publish)", "@synced(publish)", "@event(publish)6")
	s.wantGet(2, "/agents/city?lane=total", 200, "5", "Authorization: Bearer "+mayor)
	s.wantGet(2, "/agents/unit/0?lane=level", 403, "may not read", "Authorization: Bearer "+mayor)
	s.wantGet(2, "/agents/city?lane=total&token="+mayor, 401, "needs a token")

	for _, c := range []struct {
		target, header string
		status         int
	}{
		{"/", "Authorization: Bearer " + mayor, 101},
		{"/", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x:"+mayor)), 101},
		{"/", "Accept: */*", 401},
		{"/?token=" + auth.NewToken(), "Accept: */*", 401},
		{"/?token=" + auth.StateReaderWord, "Accept: */*", 401},
	} {
		if _, status := s.tryDial(2, c.target, c.header); status != c.status {
			t.Errorf("%s with %s got %d, want %d", c.target, c.header, status, c.status)
		}
	}

	p := s.dial(1, mayor).send("@auth{token:"+mayor+"}", "@auth{token:"+writer+"}").want("@authed", "@deauthed")
	p.send("@deauth").wantClosed(websocket.StatusPolicyViolation, "given up its token")
	if strings.Contains(s.log.String(), "leat_") {
		t.Error("a token has been logged")
	}
}

func TestARevokedTokenEndsItsSocketsAndNobodyElsesLinks(t *testing.T) {
	s := plan{secure: true}.start(t)
	first := s.dial(1, s.token("first", client.Rights{Read: []string{"*"}})).send("@link(publish)").want("@linked(publish)")
	second := s.dial(1, s.AdminToken).send("@link(publish)", "@command(publish)1").want("@linked(publish)", "@event(publish)1")
	s.Must(s.admin.RevokeToken(s.Ctx, "first"))
	second.send("@command(publish)2", "@command(publish)3").want("@event(publish)2", "@event(publish)3")
	first.wantClosed(websocket.StatusPolicyViolation, `token "first" has been revoked`)
}

func TestTheNodesOwnReaderMayOnlyReadAgentsState(t *testing.T) {
	var host *service.Host
	s := plan{secure: true, config: func(c *node.Config) {
		c.Services = append(c.Services, func(h *service.Host) error { host = h; return nil })
	}}.start(t)
	reader, err := host.StateReader(s.Ctx)
	s.Must(err)
	defer reader.Close()
	_, err = reader.Admin().EndOffsets(s.Ctx, "agent.unit")
	s.Must(err)
	_, err = reader.Consumer(s.Ctx, "unit-events")
	nodetest.WantError(t, err, client.ErrDenied)
	nodetest.WantError(t, reader.Admin().CreateTopic(s.Ctx, "agent.other"), client.ErrDenied)
	producer, err := reader.Producer(s.Ctx, "agent.unit")
	s.Must(err)
	s.Must(producer.Send(s.Ctx, client.Record{Key: []byte("/unit/0 level")}))
	nodetest.WantError(t, producer.Close(s.Ctx), client.ErrDenied)

	_, err = s.Connect(s.Ctx, client.Token(auth.StateReaderWord))
	nodetest.WantError(t, err, client.ErrUnauthenticated)
}

func TestAnAllowedOriginGetsLanesAndNothingElse(t *testing.T) {
	const origin, lane = "http://localhost:8080", "/agents/city?lane=total"
	s := plan{config: func(c *node.Config) { c.AllowedOrigins = []string{origin} }}.start(t)
	for header, want := range map[string]int{
		"Origin: " + origin: 101, "Origin: " + s.url(1, ""): 101,
		"Origin: https://localhost:8080": 403, "Origin: http://localhost:8081": 403, "Origin: null": 403, "Sec-Fetch-Site: cross-site": 403,
	} {
		if _, status := s.tryDial(1, "/", header); status != want {
			t.Errorf("an upgrade with %s got %d, want %d", header, status, want)
		}
	}
	for _, c := range []struct {
		method, target, asks string
		status               int
	}{
		{"GET", lane, "", 200}, {"GET", "/agents/none?lane=v", "", 404}, {"OPTIONS", lane, "GET", 204},
		{"OPTIONS", lane, "POST", 403}, {"OPTIONS", "/metrics", "GET", 403}, {"POST", lane, "GET", 403},
		{"GET", "/metrics", "", 403}, {"GET", "/", "", 403}, {"GET", "/agents/../metrics", "", 403},
	} {
		status, header, _ := s.request(1, c.method, c.target, "Origin: "+origin, "Sec-Fetch-Site: same-site", "Access-Control-Request-Method: "+c.asks)
		if shared := header.Get("Access-Control-Allow-Origin") == origin; status != c.status || shared != (status != http.StatusForbidden) {
			t.Errorf("%s %s got %d and %v, want %d", c.method, c.target, status, header, c.status)
		}
	}
	s.wantGet(1, "/metrics", 403, "other origins", "Origin: "+origin, "Connection: Upgrade", "Upgrade: websocket")
	s.wantGet(1, lane, 403, "--allow-origin", "Origin: http://other.test")
}
