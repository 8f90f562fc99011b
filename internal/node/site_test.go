package node_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

var (
	onlySC  = []leatv1.Role{leatv1.Role_ROLE_SC}
	onlySPU = []leatv1.Role{leatv1.Role_ROLE_SPU}
	both    = slices.Concat(onlySC, onlySPU)
)

// A site is machines on real files, numbered from 1, that a test configures and starts
// as it likes. At first all controllers are peers, and no node has an ID.
type site struct {
	nodetest.Guard
	*testcluster.Cluster
	t        *testing.T
	machines []*machine
	log      logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newSite(t *testing.T, roles ...[]leatv1.Role) *site {
	t.Parallel()
	s, root := &site{Guard: nodetest.NewGuard(t, nodetest.Patience), t: t}, t.TempDir()
	var err error
	s.Cluster, err = testcluster.New(s.Ctx, roles)
	s.Must(err)
	t.Cleanup(func() {
		for _, m := range s.machines {
			err = errors.Join(err, m.Kill())
		}
		if s.Must(errors.Join(err, s.Close())); t.Failed() {
			t.Log(s.log.String())
		}
	})
	for i, m := range s.Members {
		m.Config.ID, m.Config.DataDir = 0, filepath.Join(root, fmt.Sprint(i+1))
		m.Config.Logger = slog.New(slog.NewTextHandler(&s.log, nil)).With("at", i+1)
		s.machines = append(s.machines, &machine{Member: m})
	}
	return s
}

func (s *site) at(number int) *machine { return s.machines[number-1] }

func (s *site) address(machine int) string { return s.at(machine).Config.Listen }

// launch begins to start machines, and does not wait.
func (s *site) launch(machines ...int) {
	for _, machine := range machines {
		s.at(machine).launch(s.Ctx)
	}
}

func (s *site) tryStart(machines ...int) (err error) {
	s.launch(machines...)
	for _, machine := range machines {
		_, failure := s.at(machine).start(s.Ctx)
		err = errors.Join(err, failure)
	}
	return err
}

func (s *site) start(machines ...int) {
	s.t.Helper()
	s.Must(s.tryStart(machines...))
}

func (s *site) stop(machines ...int) {
	s.t.Helper()
	errs := make([]error, len(machines))
	var stopping sync.WaitGroup
	for i, machine := range machines {
		stopping.Go(func() { errs[i] = s.at(machine).Stop() })
	}
	stopping.Wait()
	s.Must(errors.Join(errs...))
}

func (s *site) awaitLog(phrase string) {
	s.t.Helper()
	s.awaitLogged(phrase, 1)
}

func (s *site) awaitLogged(phrase string, times int) {
	s.t.Helper()
	s.Until("the log says "+phrase, func() bool { return strings.Count(s.log.String(), phrase) >= times })
}

func (s *site) conn(machine int) *grpc.ClientConn {
	conn, err := wire.Dial(s.address(machine), s.Clients.Dial, new(wire.Pool), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	s.Must(err)
	s.t.Cleanup(func() { s.Must(conn.Close()) })
	return conn
}

func (s *site) admin(machine int) leatv1.AdminClient { return leatv1.NewAdminClient(s.conn(machine)) }

// answer repeats a call, as a client would, until it has a result or a lasting refusal.
func answer[Response any](s *site, call func() (Response, error)) (response Response, err error) {
	s.t.Helper()
	s.Until("a node answers", func() bool {
		response, err = call()
		err = wire.FromStatus(s.Ctx, err)
		return !wire.Passing(err)
	})
	return response, err
}

func (s *site) createTopic(through int, name string, partitions int32) *leatv1.Topic {
	s.t.Helper()
	admin, req := s.admin(through), &leatv1.CreateTopicRequest{RequestId: rand.Text(), Name: name, Config: &leatv1.TopicConfig{Partitions: partitions}}
	resp, err := answer(s, func() (*leatv1.CreateTopicResponse, error) { return admin.CreateTopic(s.Ctx, req) })
	s.Must(err)
	return resp.GetTopic()
}

func (s *site) describe(through int, req *leatv1.DescribeTopicRequest) (*leatv1.DescribeTopicResponse, error) {
	s.t.Helper()
	admin := s.admin(through)
	return answer(s, func() (*leatv1.DescribeTopicResponse, error) { return admin.DescribeTopic(s.Ctx, req) })
}

func (s *site) topic(through int, name string) *leatv1.DescribeTopicResponse {
	s.t.Helper()
	resp, err := s.describe(through, &leatv1.DescribeTopicRequest{Name: name})
	s.Must(err)
	return resp
}

// roll describes the nodes as a leader knows them: each by its ID and machine, then
// whether it votes or is not online.
func (s *site) roll(through int) string {
	s.t.Helper()
	admin := s.admin(through)
	var resp *leatv1.ListNodesResponse
	s.Until("a leader lists the nodes", func() bool {
		resp, _ = admin.ListNodes(s.Ctx, &leatv1.ListNodesRequest{})
		return resp != nil && !resp.GetNoQuorum()
	})
	var entries []string
	for _, status := range resp.GetNodes() {
		entry := fmt.Sprint(status.GetNode().GetId(), "@", 1+slices.Index(s.Addrs(), status.GetNode().GetAddress()))
		if status.GetVoter() {
			entry += " votes"
		}
		if !status.GetOnline() {
			entry += " away"
		}
		entries = append(entries, entry)
	}
	return strings.Join(entries, ", ")
}

func (s *site) awaitRoll(through int, want string) {
	s.t.Helper()
	s.Until("the nodes are "+want, func() bool { return s.roll(through) == want })
}

// controller returns the ID of the node that leads.
func (s *site) controller() int {
	s.t.Helper()
	id, err := s.AwaitController(s.Ctx, func(int) bool { return true })
	s.Must(err)
	return id
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}
