package node_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/link"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// Each release speaks to its neighbours, and to no other.
var (
	first  = &leatv1.Version{Release: "v1", Protocol: 1, OldestProtocol: 1}
	second = &leatv1.Version{Release: "v2", Protocol: 2, OldestProtocol: 1}
	third  = &leatv1.Version{Release: "v3", Protocol: 3, OldestProtocol: 2}
)

func (s *site) install(version *leatv1.Version, machines ...int) {
	for _, machine := range machines {
		s.at(machine).Config.Version = version
	}
}

// files has the contents of all files in a machine's data folder, but for the lock.
func (s *site) files(machine int) map[string]string {
	folder, found := os.DirFS(s.at(machine).Config.DataDir), map[string]string{}
	s.Must(fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "lock" {
			return err
		}
		data, err := fs.ReadFile(folder, name)
		found[name] = string(data)
		return err
	}))
	return found
}

func (s *site) wantMismatch(err error) {
	s.t.Helper()
	nodetest.WantError(s.t, err, wire.IncompatibleVersion, "leat v1 (protocol 1)", "leat v3 (protocols 2 to 3)")
}

// listsRefusal reports whether the cluster's health names a refused node.
func (s *site) listsRefusal(through int, name string) bool {
	admin := s.admin(through)
	health, err := answer(s, func() (*leatv1.CheckHealthResponse, error) {
		return admin.CheckHealth(s.Ctx, &leatv1.CheckHealthRequest{})
	})
	s.Must(err)
	return slices.ContainsFunc(health.GetProblems(), func(problem string) bool { return strings.HasPrefix(problem, "a node was refused: "+name) })
}

func TestAnIncompatibleVersionLeavesItsFolderAsItWas(t *testing.T) {
	s := newSite(t, both, both, both)
	s.install(first, 1, 2, 3)
	s.start(1, 2, 3)
	s.createTopic(1, "t", 1)
	s.stop(3)
	before := s.files(3)

	s.install(third, 3)
	s.wantMismatch(s.tryStart(3))
	equal(t, s.files(3), before)
	s.awaitLog(`msg="refused a node"`)
	s.Until("the refusal is listed", func() bool { return s.listsRefusal(1, "node 3 at 127.0.0.1 runs leat v3") })

	s.install(first, 3)
	s.start(3)
	s.Must(s.AwaitHealthy(s.Ctx))
	equal(t, s.listsRefusal(1, "node 3"), false)
}

func TestAnIncompatibleVersionCannotJoin(t *testing.T) {
	s := newSite(t, both, onlySPU, onlySPU)
	s.install(third, 1, 2)
	s.install(first, 3)
	s.start(1, 2)
	s.at(3).Config.Peers, s.at(3).Config.Join = nil, s.address(2)
	s.wantMismatch(s.tryStart(3))
	equal(t, s.files(3), map[string]string{})
	equal(t, s.listsRefusal(1, "the new node at 127.0.0.1 runs leat v1"), true)
	equal(t, s.roll(1), "1@1 votes, 2@2")
}

func TestIncompatibleVersionsFoundNoCluster(t *testing.T) {
	s := newSite(t, both, both)
	s.install(first, 1)
	s.install(third, 2)
	s.launch(1)
	s.awaitAnswer(1)
	s.wantMismatch(s.tryStart(2))
	equal(t, s.files(2), map[string]string{})
	s.awaitLog(`msg="refused a node"`)

	s.install(second, 2)
	s.start(1, 2)
}

// awaitAnswer waits until a machine that is starting answers.
func (s *site) awaitAnswer(machine int) {
	_, err := s.admin(machine).CheckHealth(s.Ctx, &leatv1.CheckHealthRequest{})
	s.Must(err)
}

func TestAVersionCannotSkipAMemberThatIsLeftBehind(t *testing.T) {
	s := newSite(t, both, onlySPU, onlySPU)
	s.install(second, 1, 3)
	s.install(first, 2)
	s.start(1, 2, 3)
	s.stop(3)
	s.install(third, 3)
	s.wantMismatch(s.tryStart(3))

	s.Must(s.at(2).Kill())
	s.start(3)
}

func TestAStrayVersionDoesNotKeepTheOthersFromStarting(t *testing.T) {
	s := newSite(t, both, both, both)
	s.install(first, 1, 2, 3)
	s.start(1, 2, 3)
	s.stop(1, 2, 3)

	s.install(third, 1, 2)
	s.launch(3)
	s.awaitAnswer(3)
	s.launch(1)
	s.awaitLog(`msg="cannot talk to a peer"`)
	s.start(1, 2)
	s.wantMismatch(s.tryStart(3))
	s.awaitRoll(1, "1@1 votes, 2@2 votes, 3@3 votes away")
}

func TestEveryCallOfAnIncompatibleVersionIsRefused(t *testing.T) {
	s := newSite(t, both)
	s.install(first, 1)
	s.start(1)
	self := link.NewBeacon(&leatv1.Introduction{Node: &leatv1.Node{Id: 2, Version: third}}, s.at(1).Config.Logger)
	conn, err := link.Ear{Self: self, Dialer: s.Clients.Dial, Pool: new(wire.Pool)}.Dial(s.address(1))
	s.Must(err)
	defer conn.Close()

	methods := []string{
		leatv1.Replication_Link_FullMethodName, scv1.RaftService_Call_FullMethodName, leatv1.Peer_WatchAssignments_FullMethodName,
		leatv1.Admin_ListNodes_FullMethodName,
	}
	for _, method := range leatv1.Peer_ServiceDesc.Methods {
		methods = append(methods, fmt.Sprintf("/%s/%s", leatv1.Peer_ServiceDesc.ServiceName, method.MethodName))
	}
	for _, method := range methods {
		t.Log(method)
		s.wantMismatch(wire.FromStatus(s.Ctx, conn.Invoke(s.Ctx, method, new(leatv1.PulseRequest), new(leatv1.PulseRequest))))
	}
	equal(t, strings.Count(s.log.String(), "refused a node"), 1)
}
