package node_test

import (
	"crypto/tls"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/credentials/certtest"
	"github.com/leatstream/leat/internal/wire"
)

// equip gives a machine, which may be running, these credentials.
func (s *site) equip(machine int, holder *certtest.Holder, trusted ...*certtest.Holder) {
	config := &s.at(machine).Config
	config.Credentials = holder.Mount(config.DataDir+"-credentials", trusted...)
}

// asNode returns a client that has a machine's credentials.
func (s *site) asNode(machine int) *client.Client {
	s.t.Helper()
	folder, err := credentials.Open(s.at(machine).Config.Credentials)
	s.Must(err)
	c, err := s.Connect(s.Ctx, client.TLS(folder.AsNode()))
	s.Must(err)
	s.t.Cleanup(func() { c.Close() })
	return c
}

func (s *site) serves(address string, ca, holder *certtest.Holder) bool {
	s.t.Helper()
	conn, err := tls.Dial("tcp", address, ca.Trust())
	s.Must(err)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0].Equal(holder.Certificate)
}

func TestANodeWarnsOfExpiryAndServesARenewalOnBothPorts(t *testing.T) {
	s, ca := newSite(t, both), certtest.NewCA(t)
	ending, renewed := ca.Node(certtest.Until(time.Now().AddDate(0, 0, 29))), ca.Node(certtest.Until(time.Now().AddDate(0, 0, 31)))
	s.equip(1, ending, ca)
	s.start(1)
	wantServed := func(holder *certtest.Holder) {
		if !s.serves(s.address(1), ca, holder) || !s.serves(s.at(1).Config.HTTP, ca, holder) {
			t.Fatalf("the certificate that ends at %s is not served", holder.NotAfter)
		}
	}
	s.awaitLog("about to expire")
	s.equip(1, ca.Node(certtest.WithoutUnit), ca)
	s.awaitLog("keeping the former credentials")
	wantServed(ending)
	s.equip(1, renewed, ca)
	s.awaitLog("reloaded the credentials")
	wantServed(renewed)
	s.stop(1)
	if warnings := strings.Count(s.log.String(), "about to expire"); warnings != 1 {
		t.Errorf("got %d warnings", warnings)
	}
}

func TestTheCAIsReplacedThroughABundle(t *testing.T) {
	s, old, next := newSite(t, both, both, both), certtest.NewCA(t), certtest.NewCA(t)
	equipAll := func(issuer *certtest.Holder, trusted ...*certtest.Holder) {
		for machine := 1; machine <= 3; machine++ {
			s.equip(machine, issuer.Node(), trusted...)
		}
	}
	equipAll(old, old)
	s.start(1, 2, 3)
	equipAll(old, old, next)
	s.awaitLogged("reloaded the credentials", 3)

	// A node of the new CA makes fresh connections to nodes of the old.
	s.stop(1)
	s.equip(1, next.Node(), old, next)
	s.start(1)
	equipAll(next, next)
	s.awaitLogged("reloaded the credentials", 6)
	s.stop(2)
	s.start(2)
	s.Must(s.asNode(2).Admin().CreateTopic(s.Ctx, "t", client.Replicas(3)))

	former, err := credentials.Open(old.Node().Mount(t.TempDir(), old, next))
	s.Must(err)
	if _, err := s.Connect(s.Ctx, client.TLS(former.AsNode())); !errors.Is(err, client.ErrTLS) {
		t.Errorf("a certificate of the old CA got %v", err)
	}
}

func TestOnlyANodeReachesRaftReplicationAndJoining(t *testing.T) {
	s, ca := newSite(t, both), certtest.NewCA(t)
	s.equip(1, ca.Node(), ca)
	s.start(1)
	token, err := s.asNode(1).Admin().CreateToken(s.Ctx, "root", client.Rights{Admin: true})
	s.Must(err)

	for caller, test := range map[string]struct {
		shows *certtest.Holder
		token string
		want  codes.Code
	}{
		"an admin":                 {nil, token, codes.PermissionDenied},
		"a node of another CA":     {certtest.NewCA(t).Node(), token, codes.Unavailable},
		"an expired node":          {ca.Node(certtest.Until(time.Now().Add(-time.Hour))), token, codes.Unavailable},
		"no unit":                  {ca.Node(certtest.WithoutUnit), "", codes.Unauthenticated},
		"no unit, and is an admin": {ca.Node(certtest.WithoutUnit), token, codes.PermissionDenied},
		"a node":                   {ca.Node(), "", codes.OK},
	} {
		settings, ctx := ca.Trust(), s.Ctx
		if test.shows != nil {
			settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return test.shows.Pair(), nil }
		}
		if test.token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+test.token)
		}
		conn, err := wire.Dial(s.address(1), s.Clients.Dial, new(wire.Pool), grpc.WithTransportCredentials(wire.Transport(settings)))
		s.Must(err)
		methods := []string{"/leat.v1.Presence/Pulse", "/leat.v1.Peer/Register", "/leat.v1.Replication/Link", "/leat.sc.v1.RaftService/Call"}
		if test.want == codes.OK {
			methods = methods[:1] // it shows that the others fail for who they are
		}
		for _, method := range methods {
			stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
			if err == nil {
				_ = stream.SendMsg(new(emptypb.Empty)) // RecvMsg has the reason
				err = stream.RecvMsg(new(emptypb.Empty))
			}
			if status.Code(err) != test.want {
				t.Errorf("%s called %s: got %v, want %s", caller, method, err, test.want)
			}
		}
		s.Must(conn.Close())
	}
}

func TestANodeSaysOnceWhyItCannotTalkToAPeer(t *testing.T) {
	s, ca, other := newSite(t, both, both, both, both), certtest.NewCA(t), certtest.NewCA(t)
	s.equip(1, ca.Node(), ca)
	s.equip(2, other.Node(), other)
	s.equip(3, other.Node(), ca, other)
	for machine, peer := range map[int]int{1: 4, 2: 1, 3: 1, 4: 1} {
		s.at(machine).Config.Peers = []string{s.address(peer)}
	}
	s.launch(1, 2, 3, 4)
	causes := []string{"does not speak TLS", "from a CA that is not trusted here", "refuses this end's credentials", "speaks only TLS"}
	for _, cause := range causes {
		s.awaitLog(cause)
	}
	s.awaitLogged("the start is waiting", 4) // by then each has looked again
	for _, cause := range causes {
		if said := strings.Count(s.log.String(), cause); said != 1 {
			t.Errorf("%q is in the log %d times", cause, said)
		}
	}
}

func TestAnOpenClusterIsSecuredWithItsRecords(t *testing.T) {
	s, ca := newSite(t, both, both, both), certtest.NewCA(t)
	s.start(1, 2, 3)
	open, err := s.Connect(s.Ctx)
	s.Must(err)
	defer open.Close()
	s.Must(open.Admin().CreateTopic(s.Ctx, "t"))
	producer, err := open.Producer(s.Ctx, "t")
	s.Must(err)
	s.Must(errors.Join(producer.Send(s.Ctx, client.Record{Value: []byte("kept")}), producer.Close(s.Ctx)))
	leftRunning, err := open.Consumer(s.Ctx, "t", client.FromEnd(0))
	s.Must(err)

	s.stop(1, 2, 3)
	for machine := 1; machine <= 3; machine++ {
		s.equip(machine, ca.Node(), ca)
	}
	s.start(1, 2, 3)
	consumer, err := s.asNode(1).Consumer(s.Ctx, "t", client.FromBeginning())
	s.Must(err)
	for record, err := range consumer.Records(s.Ctx) {
		if string(record.Value) != "kept" {
			t.Errorf("got %q, %v", record.Value, err)
		}
		break
	}
	for _, err := range leftRunning.Records(s.Ctx) {
		if !errors.Is(err, client.ErrTLS) {
			t.Errorf("a plain consumer got %v", err)
		}
	}
}
