package metrics_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/profiling"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
)

// A site is a cluster with credentials, whose nodes share a log in JSON.
type site struct {
	nodetest.Guard
	*testcluster.Cluster
	t     *testing.T
	log   string
	admin *client.Client // reaches the controllers through the last node
}

func newSite(t *testing.T, nodes int) *site {
	dir := t.TempDir()
	s := &site{Guard: nodetest.NewGuard(t, nodetest.Patience), t: t, log: filepath.Join(dir, "log")}
	log, err := os.Create(s.log)
	s.Must(err)
	s.Cluster, err = testcluster.New(s.Ctx, testcluster.DefaultRoles(nodes))
	s.Must(err)
	t.Cleanup(func() { s.Must(errors.Join(s.Close(), log.Close())) })
	logger := slog.New(slog.NewJSONHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	for _, m := range s.Members {
		m.Config.DataDir, m.Config.Logger = filepath.Join(dir, fmt.Sprint("data", m.Config.ID)), logger
		m.Config.Services = []service.Service{profiling.Serve, runFailingTasks, agent.Serve}
	}
	s.Must(s.Secure(dir))
	s.Must(s.Start(s.Ctx, s.Members...))
	s.admin = s.client(s.AdminToken)
	return s
}

func runFailingTasks(host *service.Host) error {
	host.RunTasks(task.Kind{Name: "failing", Run: func(context.Context, *task.Assignment) error { return errors.New("it is down") }})
	return nil
}

func (s *site) client(token string) *client.Client {
	c, err := s.Connect(s.Ctx, client.Addresses(s.Addrs()[len(s.Members)-1]), client.Token(token))
	s.Must(err)
	s.t.Cleanup(func() { s.Must(c.Close()) })
	return c
}

func (s *site) token(name string, rights client.Rights) string {
	token, err := s.admin.Admin().CreateToken(s.Ctx, name, rights)
	s.Must(err)
	return token
}

func (s *site) get(path, token string) (status int, body string) {
	return getFrom(s.Guard, s.Cluster, 1, path, token)
}

func (s *site) logText() string {
	text, err := os.ReadFile(s.log)
	s.Must(err)
	return string(text)
}

type logLine struct{ Msg, Operation, By, From, Name, Topic, Error string }

func (s *site) logged(message string) (lines []logLine) {
	for text := range strings.Lines(s.logText()) {
		var line logLine
		if strings.Contains(text, message) {
			s.Must(json.Unmarshal([]byte(text), &line))
			lines = append(lines, line)
		}
	}
	return lines
}

func TestACallerSeesOnlyItsOwnTopics(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	for _, topic := range []string{"mine", "theirs"} {
		s.Must(s.admin.Admin().CreateTopic(s.Ctx, topic))
		catchUp(s.Guard, s.admin, topic, client.Named("of-"+topic))
	}
	for name, test := range map[string]struct {
		rights client.Rights
		want   []string
	}{
		"monitor": {client.Rights{Monitor: true}, []string{`"mine"`, `"of-mine"`, `"theirs"`, `"of-theirs"`}},
		"reader":  {client.Rights{Read: []string{"m*"}}, []string{`"mine"`, `"of-mine"`}},
		"writer":  {client.Rights{Write: []string{"m*"}}, []string{`"mine"`}},
	} {
		_, text := s.get("/metrics", s.token(name, test.rights))
		seen := slices.DeleteFunc([]string{`"mine"`, `"of-mine"`, `"theirs"`, `"of-theirs"`}, func(label string) bool { return !strings.Contains(text, label) })
		if !slices.Equal(seen, test.want) {
			t.Errorf("a %s sees %s, want %s", name, seen, test.want)
		}
		parse(s.Guard, text).want(t, page{"leat_node_ready": 1})
	}

	folder, err := credentials.Open(s.Members[0].Config.Credentials)
	s.Must(err)
	scrape(s.Guard, s.Cluster, 1).want(t, page{"leat_certificate_expiry_timestamp_seconds": float64(folder.FirstToExpire().NotAfter.Unix())})
}

func TestProfilesLeaveOutTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	for path, want := range map[string]int{"heap": http.StatusOK, "goroutine?debug=1": http.StatusOK, "cmdline": http.StatusNotFound} {
		if status, _ := s.get("/debug/pprof/"+path, s.AdminToken); status != want {
			t.Errorf("%s gives %d, want %d", path, status, want)
		}
	}
}

func TestEachChangeIsLoggedOnceWithItsAuthor(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	token := s.token("alice", client.Rights{Admin: true})
	c := s.client(token)
	admin := c.Admin()
	s.Must(errors.Join(admin.CheckTopic(s.Ctx, "t"), admin.CreateTopic(s.Ctx, "t", client.Replicas(1))))
	nodetest.WantError(t, admin.CreateTopic(s.Ctx, "t"), wire.TopicExists)
	produce(s.Guard, c, 0, 2)
	catchUp(s.Guard, c, "t", client.Named("g"), client.Transform("regex-filter", map[string]string{"regex": "hush|."}))
	_, err := admin.Tokens(s.Ctx)
	s.Must(errors.Join(err, admin.ResetConsumer(s.Ctx, "g", "t", client.FromBeginning()), admin.Truncate(s.Ctx, "t", 1), admin.DeleteTopic(s.Ctx, "t")))

	var got []string
	for _, line := range s.logged("an administrative change was made") {
		host, _, _ := strings.Cut(line.From, ":")
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(line.By, host, line.Operation, line.Name, line.Topic)), " "))
	}
	want := []string{
		"admin 127.0.0.1 CreateToken alice", "alice 127.0.0.1 CreateTopic t", "alice 127.0.0.1 ResetConsumer g t",
		"alice 127.0.0.1 Truncate t", "alice 127.0.0.1 DeleteTopic t",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, secret := range []string{token, auth.HashToken(token), "hush"} {
		if strings.Contains(s.logText(), secret) {
			t.Errorf("the log has %s", secret)
		}
	}
}

func TestRefusalsAreAllCountedButNotAllLogged(t *testing.T) {
	t.Parallel()
	const wrongTokens = 40
	s := newSite(t, 2)
	s.Must(s.admin.Admin().CreateTopic(s.Ctx, "t"))
	reader := s.client(s.token("reader", client.Rights{Read: []string{"t"}}))
	nodetest.WantError(t, reader.Admin().DeleteTopic(s.Ctx, "t"), wire.Denied)
	_, err := reader.Admin().Topic(s.Ctx, "other") // which only the controller can refuse
	nodetest.WantError(t, err, wire.Denied)
	p, err := reader.Producer(s.Ctx, "t")
	s.Must(err)
	s.Must(p.Send(s.Ctx, client.Record{Value: []byte("a")}))
	nodetest.WantError(t, p.Close(s.Ctx), wire.Denied)
	wrong := auth.NewToken()
	s.get("/metrics", wrong)
	for range wrongTokens - 1 {
		s.get("/metrics", "")
	}

	sum(s.Guard, s.Cluster).want(t, page{
		`leat_refusals_total{reason="denied"}`: 3, `leat_refusals_total{reason="unauthenticated"}`: wrongTokens,
		`leat_http_requests_total{code="401",route="GET /metrics"}`: wrongTokens,
	})
	lines := s.logged("refused a call")
	if len(lines) < 4 || len(lines) >= 3+wrongTokens || strings.Contains(s.logText(), wrong) {
		t.Fatalf("the log has %+v", lines)
	}
	for i, operation := range []string{"/leat.v1.Admin/DeleteTopic", "/leat.v1.Admin/DescribeTopic", "/leat.v1.Data/Produce", "GET /metrics"} {
		if line := lines[i]; line.Operation != operation || line.From == "" || i < 3 && !strings.Contains(line.Error, "reader") {
			t.Errorf("line %d is %+v", i, line)
		}
	}
}

func TestFailedHandshakesDoNotFloodTheLog(t *testing.T) {
	t.Parallel()
	const attempts = 60
	s := newSite(t, 1)
	for range attempts {
		conn, err := s.Clients.Dial(s.Ctx, s.Members[0].Config.HTTP)
		s.Must(err)
		_, err = io.WriteString(conn, "not TLS")
		s.Must(err)
		_, _ = io.Copy(io.Discard, conn) // until the node hangs up
		s.Must(conn.Close())
	}
	if lines := len(s.logged("TLS handshake error")); lines == 0 || lines >= attempts-1 {
		t.Errorf("%d attempts made %d lines", attempts, lines)
	}
}
