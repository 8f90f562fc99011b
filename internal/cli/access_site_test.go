package cli_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/cli"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// An accessSite is a cluster with credentials and all services: node 1 is only a
// controller, and node 2 only an SPU.
type accessSite struct {
	nodetest.Guard
	*testcluster.Cluster
	t                *testing.T
	dir              string
	controller, unit *node.Node
	callers          []accessCaller

	admin  *client.Admin
	asNode *grpc.ClientConn // to the controller
	topic  *leatv1.DescribeTopicResponse
	names  int
	share  *leatv1.Share // of the consumer that joined last
}

type accessCaller struct {
	who                  audience
	name, token          string
	toController, toUnit *grpc.ClientConn
	web                  *http.Transport
}

func newAccessSite(t *testing.T) *accessSite {
	s := &accessSite{Guard: nodetest.NewGuard(t, nodetest.Patience), t: t, dir: t.TempDir()}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	s.Must(err)
	s.Cluster, err = testcluster.New(s.Ctx, [][]leatv1.Role{{leatv1.Role_ROLE_SC}, {leatv1.Role_ROLE_SPU}})
	s.Must(err)
	t.Cleanup(func() { s.Must(errors.Join(s.Close(), log.Close())) })
	for _, m := range s.Members {
		m.Config.DataDir, m.Config.Services = filepath.Join(s.dir, fmt.Sprint("data", m.Config.ID)), cli.Services(connector.Folders{})
		m.Config.Limits.StrangerTime = nodetest.Patience // those without a token keep their connections
		m.Config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	}
	s.Must(s.Secure(s.dir))
	s.Must(s.Start(s.Ctx, s.Members...))
	s.controller, s.unit = s.Members[0].Node(), s.Members[1].Node()
	c, err := s.Connect(s.Ctx)
	s.Must(err)
	t.Cleanup(func() { s.Must(c.Close()) })
	s.admin = c.Admin()
	s.addCallers()

	s.Must(errors.Join(s.admin.CreateTopic(s.Ctx, "t"), s.admin.CreateModule(s.Ctx, "keep", wasmtest.KeepAll())))
	agents, err := spec.Parse([]byte("{name: t, node: /t, lanes: {v: {type: value}}}"))
	s.Must(errors.Join(err, deploy.Create(s.Ctx, s.admin, agents)))
	s.Must(s.addSubject("t-value"))
	s.topic, err = leatv1.NewAdminClient(s.asNode).DescribeTopic(s.Ctx, &leatv1.DescribeTopicRequest{Name: "t"})
	s.Must(err)
	s.Must(s.call(s.callers[0], "/leat.v1.Data/Produce", s.fill(`{"route": $route, "appends": [{"sizeBytes": $batchSize}], "batches": "$batch"}`)))
	return s
}

func (s *accessSite) addCallers() {
	folder, err := credentials.Open(s.Members[0].Config.Credentials)
	s.Must(err)
	s.addCaller(aNode, "a node", "", folder.AsNode())
	s.asNode = s.callers[0].toController
	s.addCaller(noToken, "no token", "", s.Roots)
	s.addCaller(wrongToken, "a wrong token", auth.NewToken(), s.Roots)
	s.addCaller(admins, "admin", s.AdminToken, s.Roots)
	add := func(who audience, name string, rights client.Rights) {
		token, err := s.admin.CreateToken(s.Ctx, name, rights)
		s.Must(err)
		s.addCaller(who, name, token, s.Roots)
	}
	add(revokedToken, "revoked", client.Rights{Admin: true})
	add(readOnly, "reader", client.Rights{Read: []string{"t*", "agent.t"}})
	add(writeOnly, "writer", client.Rights{Write: []string{"t*"}})
	add(elsewhere, "elsewhere", client.Rights{Read: []string{"other"}, Write: []string{"other"}})
	add(monitor, "monitor", client.Rights{Monitor: true})
	s.Must(s.admin.RevokeToken(s.Ctx, "revoked"))
}

func (s *accessSite) addCaller(who audience, name, token string, config *tls.Config) {
	dial := func(n *node.Node) *grpc.ClientConn {
		conn, err := wire.Dial(n.Addr(), s.Clients.Dial, new(wire.Pool), grpc.WithTransportCredentials(wire.Transport(config)))
		s.Must(err)
		s.t.Cleanup(func() { s.Must(conn.Close()) })
		return conn
	}
	web := &http.Transport{
		TLSClientConfig: config,
		DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return s.Clients.Dial(ctx, address) },
	}
	s.t.Cleanup(web.CloseIdleConnections)
	s.callers = append(s.callers, accessCaller{who, name, token, dial(s.controller), dial(s.unit), web})
}

// fill replaces a request's variables, and makes anew whatever the request may use up.
func (s *accessSite) fill(request string) string {
	var builder batch.Builder
	builder.Add(&batch.Record{Value: []byte(`"a"`)})
	records := builder.Finish()
	records.Seal(batch.Anonymous())
	s.names++
	name, id := fmt.Sprint("t", s.names), s.topic.GetTopic().GetId()

	return os.Expand(request, func(variable string) string {
		var err error
		switch variable {
		case "name": // that nothing has
		case "topic":
			err = s.admin.CreateTopic(s.Ctx, name)
		case "module":
			err = s.admin.CreateModule(s.Ctx, name, wasmtest.KeepAll())
		case "token":
			_, err = s.admin.CreateToken(s.Ctx, name, client.Rights{Monitor: true})
		case "task":
			err = s.admin.CreateTask(s.Ctx, client.TaskSpec{Kind: "idle", Name: name})
		case "version": // of the definitions
			return fmt.Sprint(s.definitionsVersion())
		case "definition":
			err = s.admin.CreateDefinitions(s.Ctx, s.definitionsVersion(), client.NewDefinition{Definition: client.Definition{Kind: "idle", Name: name, Topic: name}})
		case "secret":
			err = s.admin.SetSecret(s.Ctx, name, "value")
		case "subject":
			err = s.addSubject(name)
		case "hash":
			return auth.HashToken(auth.NewToken())
		case "id":
			return fmt.Sprint(id)
		case "route":
			return fmt.Sprintf(`{"topicId": "%d", "revision": %d}`, id, s.topic.GetRevision())
		case "batch":
			return base64.StdEncoding.EncodeToString(records)
		case "batchSize":
			return fmt.Sprint(len(records))
		case "wasm":
			return base64.StdEncoding.EncodeToString(wasmtest.KeepAll())
		case "joined", "left": // a consumer of t, and its member "m"
			return protojson.Format(s.newConsumer(&leatv1.ConsumerRef{Name: name, Topic: "t", TopicId: id}, variable == "left"))
		case "generation": // of the grant of $joined
			return fmt.Sprint(s.share.GetGrants()[0].GetGeneration())
		case "newNode":
			return protojson.Format(s.newNode(name))
		case "stoppedNode":
			return fmt.Sprint(s.stoppedNode(name))
		case "cluster":
			return s.listNodes().GetClusterId()
		case "voter":
			return "1/" + s.listNodes().GetNodes()[0].GetNode().GetFolderId()
		default:
			err = fmt.Errorf("there is no variable $%s", variable)
		}
		s.Must(err)
		return name
	})
}

func (s *accessSite) definitionsVersion() uint64 {
	_, version, err := s.admin.Definitions(s.Ctx, "idle")
	s.Must(err)
	return version
}

// addSubject makes one that has schema 1, and settings of its own.
func (s *accessSite) addSubject(name string) error {
	_, registering := s.admin.RegisterSchema(s.Ctx, name, `"int"`)
	_, leveling := s.admin.SetCompatibility(s.Ctx, name, client.CompatibilityFull)
	_, moding := s.admin.SetRegistryMode(s.Ctx, name, client.ModeReadWrite, false)
	return errors.Join(registering, leveling, moding)
}

func (s *accessSite) newConsumer(ref *leatv1.ConsumerRef, leave bool) *leatv1.ConsumerRef {
	admin := leatv1.NewAdminClient(s.asNode)
	joined, err := admin.JoinConsumer(s.Ctx, &leatv1.JoinConsumerRequest{Consumer: ref, MemberId: "m", PartitionCount: 1})
	if s.share = joined.GetShare(); err == nil && leave {
		_, err = admin.LeaveConsumer(s.Ctx, &leatv1.LeaveConsumerRequest{Consumer: ref, MemberId: "m"})
	}
	s.Must(err)
	return ref
}

func (s *accessSite) newNode(name string) *leatv1.Node {
	address, err := s.Clients.Reserve(s.Ctx)
	s.Must(err)
	return &leatv1.Node{Address: address, FolderId: name, StartId: name, Incarnation: 1, Roles: []leatv1.Role{leatv1.Role_ROLE_SPU}}
}

func (s *accessSite) stoppedNode(name string) int32 {
	peer := leatv1.NewPeerClient(s.asNode)
	registered, err := peer.Register(s.Ctx, &leatv1.RegisterRequest{Node: s.newNode(name)})
	s.Must(err)
	_, err = peer.Leave(s.Ctx, &leatv1.LeaveRequest{NodeId: registered.GetNode().GetId(), Incarnation: registered.GetNode().GetIncarnation()})
	s.Must(err)
	return registered.GetNode().GetId()
}

func (s *accessSite) listNodes() *leatv1.ListNodesResponse {
	listed, err := leatv1.NewAdminClient(s.asNode).ListNodes(s.Ctx, &leatv1.ListNodesRequest{})
	s.Must(err)
	return listed
}

// wantNoTokenKept looks through the log, the credentials and the data folders.
func (s *accessSite) wantNoTokenKept() {
	s.Must(errors.Join(s.Members[1].Stop(), s.Members[0].Stop()))
	s.Must(filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		for _, caller := range s.callers {
			if secret := strings.TrimPrefix(caller.token, "leat_"); secret != "" && bytes.Contains(text, []byte(secret)) {
				s.t.Errorf("%s has the token of %s", path, caller.name)
			}
		}
		return err
	}))
}
