package policy_test

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is a controller's state with no raft under it.
type world struct {
	*store.State
	t      tester
	lastID uint64
}

func newWorld(t tester, spus int32) *world {
	w := &world{State: store.NewState(), t: t}
	for id := range spus {
		must(t, w.register(spu(id+1, 1)))
	}
	return w
}

var spuRole = []leatv1.Role{leatv1.Role_ROLE_SPU}

func spu(id int32, incarnation int64) *leatv1.Node {
	return &leatv1.Node{Id: id, Address: fmt.Sprint("node", id), FolderId: fmt.Sprint("folder", id), Incarnation: incarnation, Roles: spuRole}
}

func (w *world) do(decide func(*store.Txn) error) error {
	txn := w.View().Begin()
	if err := decide(txn); err != nil {
		return err
	}
	return w.Commit(txn)
}

func (w *world) registerStep(clusterID string, node *leatv1.Node) (recorded *leatv1.Node, err error) {
	err = w.do(func(txn *store.Txn) (err error) {
		recorded, err = policy.Register(txn, "c", &leatv1.RegisterRequest{ClusterId: clusterID, Node: node})
		return err
	})
	return recorded, err
}

func (w *world) register(node *leatv1.Node) error {
	_, err := w.join("c", node)
	return err
}

func (w *world) join(clusterID string, node *leatv1.Node) (recorded *leatv1.Node, err error) {
	for recorded == nil && err == nil {
		recorded, err = w.registerStep(clusterID, node)
	}
	return recorded, err
}

func (w *world) create(req *leatv1.CreateTopicRequest) (topic *leatv1.Topic, err error) {
	w.lastID += 0x9e3779b97f4a7c15 // as scattered as a random ID
	err = w.do(func(txn *store.Txn) (err error) {
		topic, err = policy.CreateTopic(txn, req, w.lastID)
		return err
	})
	return topic, err
}

func (w *world) createTopic(name string, partitions, replicas int32) *leatv1.Topic {
	w.t.Helper()
	topic, err := w.create(&leatv1.CreateTopicRequest{Name: name, Config: &leatv1.TopicConfig{Partitions: partitions, Replicas: replicas}})
	must(w.t, err)
	return topic
}

func (w *world) deleteTopic(requestID, name string) error {
	return w.do(func(txn *store.Txn) error {
		return policy.DeleteTopic(txn, &leatv1.DeleteTopicRequest{RequestId: requestID, Name: name})
	})
}

func (w *world) partitions(topic string) []*leatv1.Partition {
	w.t.Helper()
	_, partitions, err := policy.Topic(w.View(), topic)
	must(w.t, err)
	return partitions
}

// count returns how many resources of a kind there are.
func (w *world) count(kind string) int { return len(store.Kind[*leatv1.Topic](kind).Stats(w.View())) }

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantRefusal(t tester, err error, reason wire.Reason, text string) {
	t.Helper()
	if !errors.Is(err, reason) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want reason %q and text %q", err, reason, text)
	}
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func everyTopic(string) bool { return true }
