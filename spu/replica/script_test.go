package replica_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
	"github.com/leatstream/leat/spu/replica"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

const topicID = 1

// A script is three nodes with one partition, which node 1 leads at first. Nothing
// happens but in run, and a test says what is held back from that.
type script struct {
	*testing.T
	now   time.Time
	state *store.State
	nodes [4]*node // by ID
	// held links keep their envelopes in them until they are let go.
	held map[route]bool
	sent []parcel
}

type route struct{ from, to int32 }

type parcel struct {
	route
	envelope *leatv1.Envelope
	batches  []byte
}

type node struct {
	id        int32
	starts    int
	folder    int
	disk      *simdisk.Disk
	logs      *storage.Store
	recorded  *leatv1.Node
	set       *replica.Set // nil while it is down
	jobs      []func()
	links     map[int32]*replica.Link
	inbox     []parcel
	seen      uint64
	choresDue bool

	slowDisk   bool // no sync finishes
	slowChores bool // no log is opened or removed
	deaf       bool // it hears nothing from the controller
	mute       bool // its requests are kept in unsent
	unsent     []*leatv1.ChangePartitionsRequest
}

func newScript(t *testing.T, config *leatv1.TopicConfig) *script {
	t.Parallel()
	s := &script{T: t, now: time.Unix(1e9, 0), state: store.NewState(), held: map[route]bool{}}
	for id := range int32(3) {
		s.nodes[id+1] = &node{id: id + 1, disk: simdisk.New(uint64(id))}
		s.start(id + 1)
	}
	s.decide(func(txn *store.Txn) error {
		_, err := policy.CreateTopic(txn, &leatv1.CreateTopicRequest{Name: "t", Config: config}, topicID)
		return err
	})
	s.run()
	return s
}

func (s *script) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// decide has the controller make a change, and all that follows from it.
func (s *script) decide(change func(*store.Txn) error) {
	s.Helper()
	txn := s.state.View().Begin()
	s.must(change(txn))
	s.must(s.state.Commit(txn))
	txn = s.state.View().Begin()
	policy.Tend(txn, "", policy.Chores{})
	s.must(s.state.Commit(txn))
}

func (s *script) start(id int32) {
	s.Helper()
	n := s.nodes[id]
	n.starts++
	request := &leatv1.RegisterRequest{Node: &leatv1.Node{
		Id: id, Roles: []leatv1.Role{leatv1.Role_ROLE_SPU}, FolderId: fmt.Sprint(id, "-", n.folder),
		Incarnation: n.recorded.GetIncarnation() + 1, StartId: fmt.Sprint(n.starts),
	}}
	if n.recorded != nil {
		request.ClusterId = "c"
	}
	s.decide(func(txn *store.Txn) (err error) {
		n.recorded, err = policy.Register(txn, "c", request)
		return err
	})
	now := func() time.Time { return s.now }
	logs, err := storage.Open("logs", storage.Options{FS: n.disk, Now: now, Schedule: func(job func()) { n.jobs = append(n.jobs, job) }})
	s.must(err)
	n.logs, n.links, n.seen = logs, map[int32]*replica.Link{}, 0
	n.set = replica.NewSet(replica.Config{Node: n.recorded, Store: logs, Pool: new(wire.Pool), Now: now, Ask: func() {}, Chore: func() { n.choresDue = true }})
	for _, other := range s.running() {
		if other != n {
			s.connect(id, other.id)
		}
	}
}

func (s *script) running() []*node {
	return slices.DeleteFunc(slices.Clone(s.nodes[:]), func(n *node) bool { return n == nil || n.set == nil })
}

func (s *script) connect(a, b int32) {
	for _, r := range []route{{a, b}, {b, a}} {
		link, err := s.nodes[r.from].set.Connect(r.to, s.nodes[r.to].recorded.GetIncarnation(), func() {})
		s.must(err)
		s.nodes[r.from].links[r.to] = link
	}
}

func (s *script) disconnect(a int32, others ...int32) {
	for _, b := range others {
		for _, r := range []route{{a, b}, {b, a}} {
			if n := s.nodes[r.from]; n.links[r.to] != nil {
				n.links[r.to].Close()
				delete(n.links, r.to)
				n.inbox = slices.DeleteFunc(n.inbox, func(p parcel) bool { return p.from == r.to })
			}
		}
	}
}

// crash is a power cut that the controller has yet to notice. All that was not synced is lost.
func (s *script) crash(id int32) {
	n := s.nodes[id]
	s.disconnect(id, 1, 2, 3)
	if r := s.replica(id); r != nil {
		synced, err := r.Log().Read(0, r.Log().Offsets().Synced, 1<<20, alloc)
		if err == nil && r.Log().Bytes() > int64(len(synced)) {
			defer func() {
				_ = n.disk.Edit(segment, func(data []byte) []byte { return data[:min(len(data), len(synced))] })
			}()
		}
	}
	n.disk, n.set, n.jobs, n.slowDisk = n.disk.PowerCut(), nil, nil, false
}

const segment = "logs/0000000000000001-0/00000000000000000000.log"

func (s *script) wipe(id int32) {
	n := s.nodes[id]
	n.disk, n.recorded = simdisk.New(0), nil
	n.folder++
}

// setOnline is the controller's verdict on a node's lease.
func (s *script) setOnline(id int32, online bool) {
	s.decide(func(txn *store.Txn) error {
		policy.SetOnline(txn, id, s.nodes[id].recorded.GetIncarnation(), online)
		return nil
	})
}

func (s *script) kill(id int32) {
	s.crash(id)
	s.setOnline(id, false)
}

// run goes on until nothing more can happen without time passing.
func (s *script) run() {
	s.Helper()
	for busy := true; busy; {
		busy = false
		for _, n := range s.running() {
			busy = s.watch(n) || s.sync(n) || s.send(n) || s.receive(n) || s.ask(n) || busy
		}
	}
}

func (s *script) wait(d time.Duration) {
	s.Helper()
	for s.run(); d > 0; d -= replica.TickInterval {
		s.now = s.now.Add(replica.TickInterval)
		for _, n := range s.running() {
			n.set.Tick()
		}
		s.run()
	}
}

func (s *script) watch(n *node) bool {
	view := s.state.View()
	if n.deaf || n.seen == view.Revision() {
		return false
	}
	n.seen = view.Revision()
	s.must(n.set.Apply(policy.Assignments(store.Change{View: view, Resync: true}, n.id)))
	return true
}

func (s *script) sync(n *node) bool {
	if n.choresDue && !n.slowChores {
		n.choresDue = false
		n.set.DoChores()
		return true
	}
	if n.slowDisk || len(n.jobs) == 0 {
		return s.trim(n)
	}
	job := n.jobs[0]
	n.jobs = n.jobs[1:]
	job()
	return true
}

// trim reports whether the log has changed.
func (s *script) trim(n *node) bool {
	r := s.replica(n.id)
	if r == nil || r.Log() == nil {
		return false
	}
	before := r.Log().Offsets()
	n.set.Trim()
	return r.Log().Offsets() != before
}

func (s *script) send(n *node) (sent bool) {
	for to := range int32(4) {
		if link := n.links[to]; link != nil {
			if envelope, batches := link.Collect(); envelope != nil {
				p := parcel{route{n.id, to}, envelope, batches.Materialize()}
				batches.Free()
				s.nodes[to].inbox, s.sent, sent = append(s.nodes[to].inbox, p), append(s.sent, p), true
			}
		}
	}
	return sent
}

func (s *script) receive(n *node) bool {
	i := slices.IndexFunc(n.inbox, func(p parcel) bool { return !s.held[p.route] })
	if i < 0 {
		return false
	}
	p := n.inbox[i]
	n.inbox = slices.Delete(n.inbox, i, i+1)
	s.must(n.links[p.from].Receive(s.Context(), p.envelope, p.batches))
	return true
}

func (s *script) ask(n *node) bool {
	request := &leatv1.ChangePartitionsRequest{NodeId: n.id, Incarnation: n.recorded.GetIncarnation(), Changes: n.set.Requests()}
	switch {
	case len(request.GetChanges()) == 0:
		return false
	case n.mute:
		n.unsent = append(n.unsent, request)
	default:
		s.grant(request)
	}
	return true
}

func (s *script) grant(request *leatv1.ChangePartitionsRequest) {
	s.decide(func(txn *store.Txn) error { return policy.ChangePartitions(txn, request) })
}

func (s *script) replica(id int32) *replica.Replica { return s.nodes[id].set.Replica(topicID, 0) }

var errWaiting = errors.New("not answered yet")

// produce hands a node a record, runs, and returns where its outcome is kept.
func (s *script) produce(id int32, value string) *error {
	s.Helper()
	var builder batch.Builder
	builder.Add(&batch.Record{Value: []byte(value)})
	b := builder.Finish()
	b.Seal(batch.Anonymous())
	outcome := new(errWaiting)
	s.replica(id).Append(context.Background(), b, nil, 0, func(_ int64, err error) { *outcome = err })
	s.run()
	return outcome
}

func (s *script) store(id int32, values ...string) {
	s.Helper()
	for _, value := range values {
		s.want(s.produce(id, value), nil)
	}
}

func (s *script) want(outcome *error, kind error) {
	s.Helper()
	if !errors.Is(*outcome, kind) {
		s.Fatalf("the outcome is %v, want %v", *outcome, kind)
	}
}

func (s *script) partition() *leatv1.Partition {
	_, partitions, err := policy.Topic(s.state.View(), "t")
	s.must(err)
	return partitions[0]
}

func (s *script) wantRoles(leader int32, inSync ...int32) {
	s.Helper()
	if p := s.partition(); p.GetLeader() != leader || !slices.Equal(slices.Sorted(slices.Values(p.GetInSync())), inSync) {
		s.Fatalf("%d leads %v, want %d and %v", p.GetLeader(), p.GetInSync(), leader, inSync)
	}
}

func alloc(size int) []byte { return make([]byte, size) }

// wantLog checks some nodes' logs against values with spaces between them.
func (s *script) wantLog(want string, ids ...int32) {
	s.Helper()
	for _, id := range ids {
		var values []string
		log := s.replica(id).Log()
		for offset, end := log.Offsets().Start, log.Offsets().Appended; offset < end; offset++ {
			data, err := log.Read(offset, end, 1, alloc)
			s.must(err)
			var record batch.Record
			reader := batch.Batch(data).Reader()
			for range offset - batch.Batch(data).BaseOffset() + 1 {
				reader.Next(&record)
			}
			values = append(values, string(record.Value))
		}
		if got := strings.Join(values, " "); got != want {
			s.Fatalf("node %d holds %q, want %q", id, got, want)
		}
	}
}

func (s *script) progress(id int32) replica.Progress {
	s.Helper()
	progress, err := s.replica(id).Progress()
	s.must(err)
	return progress
}
