package backup_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/leattest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (s *site) offsets() map[string]int64 {
	s.t.Helper()
	positions, err := s.admin.Consumers(s.Ctx)
	s.Must(err)
	offsets := map[string]int64{}
	for _, p := range positions {
		offsets[p.Name+" "+p.Topic] = p.Offset
	}
	return offsets
}

func TestWhatChangesDuringTheBackupLeavesItConsistent(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	for _, topic := range []string{"kept", "deleted", "replaced"} {
		from.create(topic)
		from.produce(topic, keyed("a=1"))
		from.read(topic, client.Named("reader"))
	}
	var schema client.SchemaVersion
	to.restore(from.backUpDuring(func() {
		from.produce("kept", keyed("b=2"))
		from.read("kept", client.Named("reader"))
		from.Must(from.admin.DeleteTopic(from.Ctx, "deleted"))
		from.Must(from.admin.DeleteTopic(from.Ctx, "replaced"))
		from.create("replaced")
		var err error
		schema, err = from.admin.RegisterSchema(from.Ctx, "late", `"int"`)
		from.Must(err)
	}))

	topics, err := to.admin.Topics(to.Ctx)
	to.Must(err)
	same(t, "topics", len(topics), 2)
	same(t, "the namesake's records", to.read("replaced"), nil)
	same(t, "positions", to.offsets(), map[string]int64{"reader kept": 1})
	next, err := to.admin.RegisterSchema(to.Ctx, "later", `"long"`)
	to.Must(err)
	same(t, "the next schema ID", next.ID, schema.ID+1)
}

func TestStateTopicsAreCopiedBeforeTheTopicsThatFeedThem(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	from.Must(from.admin.CreateDefinitions(from.Ctx, 0, client.NewDefinition{Definition: client.Definition{Kind: "agent", Name: "z", Topic: "z"}}))
	from.produce("z", keyed("place=1"))
	to.restore(from.backUpDuring(func() {
		from.create("a")
		from.produce("a", keyed("source=1"))
	}))
	same(t, "the source", len(to.read("a")), 1)
	definitions, _, err := to.admin.Definitions(to.Ctx, "agent")
	to.Must(err)
	same(t, "the definition's topic", definitions[0].Topic, "z")
}

func (s *site) bookmarkAfter(pair string) string {
	s.t.Helper()
	s.produce("t", keyed(pair))
	consumer, err := s.user.Consumer(s.Ctx, "t", client.FromBeginning(), client.StopAtEnd(), client.Bookmarks())
	s.Must(err)
	defer consumer.Close()
	for _, err := range consumer.Records(s.Ctx) {
		s.Must(err)
	}
	return string(consumer.AppendBookmark(nil))
}

func TestTwoRestoresOfOneBackupRefuseEachOthersPositions(t *testing.T) {
	t.Parallel()
	from, first, second := newSite(t, 1), newSite(t, 1), newSite(t, 1)
	from.create("t")
	from.produce("t", keyed("a=1"))
	dir := from.backUp()
	first.restore(dir)
	second.restore(dir)
	for other, bookmark := range map[*site]string{second: first.bookmarkAfter("b=2"), first: second.bookmarkAfter("c=3")} {
		_, err := other.tryRead("t", client.FromBookmark(bookmark))
		nodetest.WantError(t, err, client.ErrDiverged)
	}
}

func TestAPositionIsTakenOnlyIfItIsFromBeforeTheBackup(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 1), newSite(t, 1)
	from.create("t")
	before := from.bookmarkAfter("a=1")
	dir := from.backUp()
	from.Stop(1) // for the next epoch
	from.Start(1)
	after := from.bookmarkAfter("b=2")

	to.restore(dir)
	to.produce("t", keyed("c=3", "d=4"))
	same(t, "records after the earlier position", len(to.read("t", client.FromBookmark(before))), 2)
	_, err := to.tryRead("t", client.FromBookmark(after))
	nodetest.WantError(t, err, client.ErrDiverged)
}

// A sink is a kind of task that reads topic "t", and notes all that it is given.
type sink struct {
	mu   sync.Mutex
	seen []string
}

func (k *sink) note(format string, args ...any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.seen = append(k.seen, fmt.Sprintf(format, args...))
}

func (k *sink) all() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return strings.Join(k.seen, ", ")
}

func (k *sink) equip(cfg *node.Config) {
	cfg.Services = append(cfg.Services, func(host *service.Host) error {
		host.RunTasks(task.Kind{Name: "sink", Run: k.run})
		return nil
	})
}

func (k *sink) run(ctx context.Context, a *task.Assignment) error {
	if a.Name == "once" {
		k.note("once")
		return nil
	}
	k.note("%s %s at %q", a.Config, a.Secrets["key"], a.Progress.Place())
	a.Progress.KeepPlace("here")
	consumer, err := a.Client.Consumer(ctx, "t", client.FromBeginning(), client.NamedFor("sink", a.Name))
	if err != nil {
		return err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		if err != nil {
			return err
		}
		k.note("%s", record.Value)
	}
	return nil
}

func (s *site) awaitTask(name string, holds func(client.Task) bool) {
	s.t.Helper()
	s.Until("the task has got there", func() bool {
		described, err := s.admin.Task(s.Ctx, "sink", name)
		return err == nil && holds(described)
	})
}

func TestTasksGoOnFromTheirPlacesOnceAllIsRestored(t *testing.T) {
	t.Parallel()
	var first, second sink
	from, to := newSite(t, 1, first.equip), newSite(t, 1, second.equip)
	from.create("t")
	from.produce("t", keyed("a=1"))
	from.Must(from.admin.SetSecret(from.Ctx, "key", "s3cret"))
	from.Must(from.admin.CreateTask(from.Ctx, client.TaskSpec{Kind: "sink", Name: "once"}))
	from.awaitTask("once", func(task client.Task) bool { return task.State == client.TaskFinished })
	from.Must(from.admin.CreateTask(from.Ctx, client.TaskSpec{Kind: "sink", Name: "s", Config: []byte("config"), Secrets: []string{"key"}, Read: []string{"t"}}))
	from.Until("the sink has stored its position", func() bool {
		for _, offset := range from.offsets() {
			return offset == 1
		}
		return false
	})
	from.Until("the sink's place is stored", func() bool {
		page, err := from.admin.Copier().ExportMetadata(from.Ctx, &leatv1.ExportMetadataRequest{Positions: true})
		return err == nil && strings.Contains(page.String(), "here")
	})
	original, err := from.admin.Task(from.Ctx, "sink", "s")
	from.Must(err)
	dir := from.backUp()

	to.Must(to.during(func(progress io.Writer) error {
		_, err := restore(to.Ctx, to.user, dir, progress)
		return err
	}, func() { same(t, "what has run during the restore", second.all(), "") }))
	to.produce("t", keyed("b=2"))
	to.Until("the sink has the new record", func() bool { return strings.HasSuffix(second.all(), "2") })
	same(t, "what has run", second.all(), `config s3cret at "here", 2`)
	to.awaitTask("s", func(task client.Task) bool { return task.ID == original.ID && task.Generation > original.Generation })
	to.awaitTask("once", func(task client.Task) bool { return task.State == client.TaskFinished })
}

func TestMetadataOfSeveralPagesFitsASmallerCluster(t *testing.T) {
	t.Parallel()
	from, to := newSite(t, 3), newSite(t, 1)
	from.create("t", client.Partitions(3), client.MinInSync(3), client.MaxRecordSize(999))
	from.Must(from.admin.CreateTask(from.Ctx, client.TaskSpec{Kind: "sink", Name: "pinned", Node: 3}))
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 4 {
		doc := make([]byte, 300<<10)
		for j := range doc {
			doc[j] = 'a' + byte(random.IntN(26))
		}
		_, err := from.admin.RegisterSchema(from.Ctx, fmt.Sprint("s", i), fmt.Sprintf(`{"type":"record","name":"R","doc":"%s","fields":[]}`, doc))
		from.Must(err)
	}

	notes := to.restore(from.backUp())
	same(t, "notes", len(notes), 2)
	wantError(t, fmt.Errorf("%s", notes), "1 topic had more replicas than this cluster has SPUs, and now has 1", `"pinned" is pinned to node 3`)
	want, err := from.admin.Topic(from.Ctx, "t")
	from.Must(err)
	want.Replicas, want.MinInSync = 1, 1
	got, err := to.admin.Topic(to.Ctx, "t")
	to.Must(err)
	same(t, "the topic", got, want)
	for id := 1; id <= 4; id++ {
		want, err := from.admin.SchemaByID(from.Ctx, id)
		from.Must(err)
		got, err := to.admin.SchemaByID(to.Ctx, id)
		to.Must(err)
		same(t, "a schema", got, want)
	}
}

func TestTheTokensOfBothClustersWorkAfterwards(t *testing.T) {
	t.Parallel()
	g := nodetest.NewGuard(t, nodetest.Patience)
	from, to, dir := leattest.Start(t, leattest.Secure()), leattest.Start(t, leattest.Secure()), filepath.Join(t.TempDir(), "backup")
	as := func(c *leattest.Cluster, token string) *client.Client {
		connected, err := c.Connect(g.Ctx, client.Token(token))
		g.Must(err)
		t.Cleanup(func() { g.Must(connected.Close()) })
		return connected
	}
	reader, err := from.Client().Admin().CreateToken(g.Ctx, "admin-2", client.Rights{Read: []string{"*"}})
	g.Must(err)
	_, err = backup.Create(g.Ctx, as(from, reader), dir, io.Discard)
	nodetest.WantError(t, err, client.ErrDenied)
	_, err = backup.Create(g.Ctx, from.Client(), dir, io.Discard)
	g.Must(err)

	notes, err := restore(g.Ctx, to.Client(), dir, io.Discard)
	g.Must(err)
	wantError(t, fmt.Errorf("%s", notes), `"admin" is now named "admin-2"`, `"admin-2" is now named "admin-2-2"`)
	g.Must(to.Client().Admin().CreateTopic(g.Ctx, "a"))
	g.Must(as(to, from.Token()).Admin().CreateTopic(g.Ctx, "b"))
	nodetest.WantError(t, as(to, reader).Admin().CreateTopic(g.Ctx, "c"), client.ErrDenied)
}

// Run at once, a file source would write every line of its files a second time.
func TestASourceThatKeepsItsPlaceOnItsNodeWaitsForAnUpdate(t *testing.T) {
	t.Parallel()
	var first, second sink
	from, to := newSite(t, 1, first.equip), newSite(t, 1, second.equip)
	from.create("t")
	specs := []client.TaskSpec{{Kind: "sink", Name: "free", Sticky: true}, {Kind: "sink", Name: "pinned", Sticky: true, Node: 1, Read: []string{"t"}, Write: []string{"t"}}}
	for _, spec := range specs {
		from.Must(from.admin.CreateTask(from.Ctx, spec))
	}
	wantError(t, fmt.Errorf("%s", to.restore(from.backUp())), `sink "free" waits, as its place`, `sink "pinned" waits`)
	for _, spec := range specs {
		waiting, err := to.admin.Task(to.Ctx, "sink", spec.Name)
		to.Must(err)
		same(t, "its state and node", []any{waiting.State, waiting.Node}, []any{client.TaskWaiting, 0})
		to.Must(to.admin.UpdateTask(to.Ctx, spec))
		to.awaitTask(spec.Name, func(task client.Task) bool { return task.Generation > 0 })
	}
}
