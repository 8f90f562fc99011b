package node_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A guardedSite is a site whose machines have credentials, and their numbers as IDs.
type guardedSite struct{ *site }

func newGuardedSite(t *testing.T, roles ...[]leatv1.Role) guardedSite {
	s := newSite(t, roles...)
	for i, m := range s.Members {
		m.Config.ID = int32(i + 1)
	}
	s.Must(s.Secure(t.TempDir()))
	return guardedSite{s}
}

func (s guardedSite) clientWith(token string) *client.Client {
	s.t.Helper()
	c, err := s.Connect(s.Ctx, client.Token(token))
	s.Must(err)
	s.t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s guardedSite) manager() *client.Admin { return s.clientWith(s.AdminToken).Admin() }

func (s guardedSite) createToken(name string, rights client.Rights) string {
	s.t.Helper()
	token, err := s.manager().CreateToken(s.Ctx, name, rights)
	s.Must(err)
	return token
}

func (s guardedSite) dial(machine int) *grpc.ClientConn {
	conn, err := wire.Dial(s.address(machine), s.Clients.Dial, new(wire.Pool),
		grpc.WithTransportCredentials(wire.Transport(s.Roots)), grpc.WithDefaultCallOptions(grpc.WaitForReady(true)))
	s.Must(err)
	s.t.Cleanup(func() { s.Must(conn.Close()) })
	return conn
}

// show makes one call that any token may make, and that needs no quorum.
func (s guardedSite) show(machine int, token string, more ...string) error {
	ctx := metadata.AppendToOutgoingContext(s.Ctx, append(more, "authorization", "Bearer "+token)...)
	_, err := leatv1.NewAdminClient(s.dial(machine)).ListNodes(ctx, &leatv1.ListNodesRequest{})
	return wire.FromStatus(ctx, err)
}

func TestAChangeToTheTokensHoldsOnEveryNodeOnceItReturns(t *testing.T) {
	s := newGuardedSite(t, both, both, onlySC, onlySPU)
	s.start(1, 2, 3, 4)
	admin := s.manager()
	var former string
	for range 2 {
		token := s.createToken("user", client.Rights{Monitor: true})
		for machine := 1; machine <= 4; machine++ {
			s.Must(s.show(machine, token))
			nodetest.WantError(t, s.show(machine, former), client.ErrUnauthenticated)
		}
		s.Must(admin.RevokeToken(s.Ctx, "user"))
		for machine := 1; machine <= 4; machine++ {
			nodetest.WantError(t, s.show(machine, token), client.ErrUnauthenticated, "revoked")
		}
		former = token
	}
}

func TestWithoutAQuorumKnownTokensWorkAndNoneIsCalledWrong(t *testing.T) {
	s := newGuardedSite(t, onlySC, onlySPU)
	s.start(1, 2)
	token := s.createToken("user", client.Rights{Monitor: true})
	s.Must(s.at(1).Kill())
	s.Must(s.show(2, token))
	nodetest.WantError(t, s.show(2, auth.NewToken()), client.ErrUnavailable, "quorum")

	s.Must(s.at(2).Kill())
	s.launch(2)
	s.Until("the node says that it has yet to learn the tokens", func() bool {
		err := s.show(2, token)
		nodetest.WantError(t, err, client.ErrUnavailable)
		return strings.Contains(err.Error(), "cannot check tokens")
	})
	s.start(1, 2)
	s.Must(s.show(2, token))
}

func TestTheFirstAdminTokenIsTakenInOnce(t *testing.T) {
	s := newGuardedSite(t, both)
	s.start(1)
	admin := s.manager()
	nodetest.WantError(t, admin.RevokeToken(s.Ctx, "admin"), client.ErrInvalid, "last admin token")
	s.Must(admin.RevokeToken(s.Ctx, "admin", client.EvenLastAdmin())) // its own
	s.stop(1)
	s.start(1)
	nodetest.WantError(t, s.show(1, s.AdminToken), client.ErrUnauthenticated)

	file := filepath.Join(s.at(1).Config.Credentials, auth.AdminHashFile)
	restartWith := func(text string) error {
		s.stop(1)
		return errors.Join(os.WriteFile(file, []byte(text), 0o600), s.tryStart(1))
	}
	var token string
	for range 2 {
		token = auth.NewToken()
		s.Must(restartWith("\uFEFF" + strings.ToUpper(auth.HashToken(token)) + "  -\r\n"))
	}
	tokens, err := s.clientWith(token).Admin().Tokens(s.Ctx)
	s.Must(err)
	equal(t, fmt.Sprint(len(tokens), tokens[0].Name, " ", tokens[1].Name), "2admin admin-2")

	if err := restartWith(token); err == nil || !strings.Contains(err.Error(), "SHA-256") || strings.Contains(err.Error(), token) {
		t.Errorf("a token in the place of its hash gave %v", err)
	}
}

func TestAnOpenNodeIgnoresTokensAndMakesNone(t *testing.T) {
	s := newSite(t, both, onlySPU)
	s.start(1, 2)
	ctx := metadata.AppendToOutgoingContext(s.Ctx, "authorization", "Bearer wrong")
	_, err := answer(s, func() (any, error) { return s.admin(2).CreateToken(ctx, &leatv1.CreateTokenRequest{Name: "user"}) })
	nodetest.WantError(t, err, client.ErrInvalid, "--credentials")
}

func TestNoTokenCanCallInAnothersName(t *testing.T) {
	s := newGuardedSite(t, both, onlySPU)
	s.start(1, 2)
	for machine := 1; machine <= 2; machine++ {
		nodetest.WantError(t, s.show(machine, s.AdminToken, "leat-caller-bin", `{"Node": true}`), client.ErrDenied, "act as a node")
	}
}

func TestACallerLearnsNothingOfOtherTopics(t *testing.T) {
	s := newGuardedSite(t, onlySC, onlySPU)
	s.start(1, 2)
	owner := s.clientWith(s.AdminToken)
	for _, topic := range []string{"open", "secret"} {
		s.Must(owner.Admin().CreateTopic(s.Ctx, topic))
		consumer, err := owner.Consumer(s.Ctx, topic, client.Named("of-"+topic))
		s.Must(err)
		s.Must(consumer.Close())
	}
	token := s.createToken("reader", client.Rights{Read: []string{"open"}})
	admin, ctx := leatv1.NewAdminClient(s.dial(2)), metadata.AppendToOutgoingContext(s.Ctx, "authorization", "Bearer "+token)
	showsOnlyOpen := func(reply any, err error) {
		t.Helper()
		if text := fmt.Sprint(reply); err != nil || !strings.Contains(text, "open") || strings.Contains(text, "secret") {
			t.Errorf("the reader got %s, %v", text, err)
		}
	}
	showsOnlyOpen(admin.ListTopics(ctx, &leatv1.ListTopicsRequest{}))
	showsOnlyOpen(admin.ListPartitions(ctx, &leatv1.ListPartitionsRequest{}))
	showsOnlyOpen(admin.ListConsumers(ctx, &leatv1.ListConsumersRequest{}))

	refusals := func(topic string, id uint64) string {
		_, described := admin.DescribeTopic(ctx, &leatv1.DescribeTopicRequest{Name: topic})
		_, listed := admin.ListConsumers(ctx, &leatv1.ListConsumersRequest{Topic: topic})
		_, positions := admin.DescribePositions(ctx, &leatv1.DescribePositionsRequest{Consumer: &leatv1.ConsumerRef{Name: "of-secret", Topic: "open", TopicId: id}})
		offsets, err := leatv1.NewDataClient(s.dial(2)).ListOffsets(ctx, &leatv1.ListOffsetsRequest{Route: &leatv1.Route{TopicId: id}, Partitions: []int32{0}})
		return strings.ReplaceAll(fmt.Sprint(described, listed, positions, offsets, err), topic, "TOPIC")
	}
	secret, err := s.AwaitTopic(s.Ctx, "secret", func(*leatv1.DescribeTopicResponse) error { return nil })
	s.Must(err)
	equal(t, refusals("secret", secret.GetTopic().GetId()), refusals("missing", 1))

	monitor := s.clientWith(s.createToken("monitor", client.Rights{Monitor: true})).Admin()
	s.stop(2)
	s.Until("a monitor sees the trouble", func() bool {
		health, err := monitor.Health(s.Ctx)
		return err == nil && strings.Contains(fmt.Sprint(health), "secret")
	})
	showsOnlyOpen(leatv1.NewAdminClient(s.dial(1)).CheckHealth(ctx, &leatv1.CheckHealthRequest{}))
}
