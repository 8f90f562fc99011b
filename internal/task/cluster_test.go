package task_test

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/task"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestTasksSpreadAndLeaveANodeThatDiesStopsOrDrains(t *testing.T) {
	r := startRig(t, 3)
	on := map[int]*run{}
	for _, name := range []string{"a", "b", "c"} {
		one := r.create(client.TaskSpec{Name: name})
		on[one.node] = one
	}
	if len(on) != 3 {
		t.Fatalf("three tasks are on %d nodes", len(on))
	}
	sticky := r.create(client.TaskSpec{Name: "sticky", Sticky: true})
	home := sticky.node
	pinned := r.create(client.TaskSpec{Name: "pinned", Node: home})

	r.Kill(home)
	moved := r.next(on[home].Name)
	r.await("sticky", client.TaskWaiting, "its files are on node")
	r.await("pinned", client.TaskWaiting, "it is pinned to node")
	r.Start(home)
	if again := r.next("sticky"); again.node != home || again.StateDir != sticky.StateDir || r.next("pinned").node != pinned.node || moved.node == home {
		t.Errorf("after node %d died: sticky is on %d, and the free task on %d", home, again.node, moved.node)
	}
	r.awaitRemoval(on[home].StateDir)

	r.Must(r.admin.CreateTopic(r.Ctx, "t", client.Replicas(2)))
	r.Must(r.admin.UpdateTask(r.Ctx, client.TaskSpec{Kind: kind, Name: moved.Name, Write: []string{"t"}}))
	for _, leave := range []func(id int){r.Stop, func(id int) { r.Must(r.admin.DrainNode(r.Ctx, id)) }} {
		one, parted := r.next(moved.Name), make(chan error, 1)
		one.parting <- func() { parted <- write(r.Ctx, one.Client, "t", 0) }
		leave(one.node)
		wantError(t, "a last write", <-parted, nil)
		r.Until("it has moved", func() bool { return r.await(moved.Name, client.TaskRunning, "").Node != one.node })
		r.Start(one.node)
	}
}

func TestAnIsolatedNodeStopsItsTaskWhichCanNoLongerWrite(t *testing.T) {
	r := startRig(t, 3)
	r.Must(r.admin.CreateTopic(r.Ctx, "t", client.Partitions(3)))
	first := r.create(client.TaskSpec{Name: "a", Read: []string{"t"}, Write: []string{"t"}})
	// This client outlives its node's verdict, as that of a paused process would.
	paused := r.Client(client.AsTask(first.ID, r.await("a", client.TaskRunning, "").Generation))
	open, err := paused.Producer(r.Ctx, "t", client.ToPartition(0))
	r.Must(err)
	r.Must(errors.Join(open.Send(r.Ctx, client.Record{}), open.Flush(r.Ctx)))
	reader, err := paused.Consumer(r.Ctx, "t", client.NamedFor(kind, "a"), client.ManualCommit())
	r.Must(err)

	r.Isolate(first.node)
	second := r.next("a")
	wantError(t, "an open producer", errors.Join(open.Send(r.Ctx, client.Record{}), open.Close(r.Ctx)), client.ErrProducerFenced)
	r.awaitStop(first)
	r.Heal()
	r.Must(r.AwaitHealthy(r.Ctx))

	successor, err := second.Client.Consumer(r.Ctx, "t", client.NamedFor(kind, "a"))
	r.Must(err)
	for _, last := range reader.Records(r.Ctx) {
		err = last
	}
	wantError(t, "an open consumer", err, client.ErrConsumerFenced)
	_, err = paused.Consumer(r.Ctx, "t", client.NamedFor(kind, "a"))
	wantError(t, "a new consumer", err, client.ErrConsumerFenced)
	r.Must(successor.Close())

	for _, when := range []string{"before a failover", "after one"} {
		for partition := range 3 {
			wantError(t, when, write(r.Ctx, paused, "t", partition), client.ErrProducerFenced)
		}
		r.Kill(6 - first.node - second.node)
	}
	for partition := range 3 {
		r.Must(write(r.Ctx, second.Client, "t", partition))
	}
	all, err := r.user.Consumer(r.Ctx, "t", client.FromBeginning(), client.StopAtEnd())
	r.Must(err)
	stored := 0
	for _, err := range all.Records(r.Ctx) {
		r.Must(err)
		stored++
	}
	if stored != 4 {
		t.Errorf("%d records are stored, want the first's one and the second's three", stored)
	}
	r.wantNoMoreRuns()
}

func TestTasksOutlastAControllerFailoverAndALostQuorum(t *testing.T) {
	r := startRig(t, 3)
	leader := r.controller()
	home, other := leader%3+1, (leader+1)%3+1
	steady := r.create(client.TaskSpec{Name: "steady", Config: []byte("on"), Node: home})
	steady.Progress.Out.Add(7)
	r.create(client.TaskSpec{Name: "broken", Node: home}).do <- func() error { return task.Lasting(errors.New("no such path")) }
	r.await("broken", client.TaskFailed, "no such path")

	r.Kill(leader)
	r.Until("the new leader has the counts", func() bool { return r.await("steady", client.TaskRunning, "").Out == 7 })
	r.awaitLog("steady", "playing on")
	r.awaitLog("broken", "no such path")

	r.Kill(other)
	// An isolated node of another cluster shows that the time to give up has passed.
	clock := &rig{t: t}
	clock.begin(3)
	lost := clock.create(client.TaskSpec{Name: "lost"})
	clock.Isolate(lost.node)
	clock.awaitStop(lost)
	if steady.ctx.Err() != nil {
		t.Error("a task was stopped, though no controller could have moved it")
	}

	r.Start(leader, other)
	r.Kill(home)
	r.Start(home)
	r.next("steady")
	r.await("broken", client.TaskFailed, "no such path")
	r.wantNoMoreRuns()
	r.Must(r.admin.UpdateTask(r.Ctx, client.TaskSpec{Kind: kind, Name: "broken"}))
	r.next("broken")
	if mended := r.await("broken", client.TaskRunning, ""); mended.Error != "" {
		t.Errorf("an update has kept the error %q", mended.Error)
	}
}

func TestAnUpdateOrAChangedSecretRestartsATask(t *testing.T) {
	r := startRig(t, 1)
	spec := client.TaskSpec{Kind: kind, Name: "a", Config: []byte("one"), Description: "shown", Secrets: []string{"KEY"}}
	wantError(t, "a missing secret", r.admin.CreateTask(r.Ctx, spec), client.ErrSecretNotFound)
	wantError(t, "a missing task", r.admin.UpdateTask(r.Ctx, spec), client.ErrTaskNotFound)
	r.Must(errors.Join(r.admin.SetSecret(r.Ctx, "KEY", "hunter\"2"), r.admin.SetSecret(r.Ctx, "OTHER", "x")))
	first := r.create(spec)
	if !maps.Equal(first.Secrets, map[string]string{"KEY": "hunter\"2"}) {
		t.Errorf("it was given %v", first.Secrets)
	}
	wantError(t, "a namesake", r.admin.CreateTask(r.Ctx, spec), client.ErrTaskExists)
	wantError(t, "a secret in use", r.admin.DeleteSecret(r.Ctx, "KEY"), client.ErrInvalid)
	if all, err := r.admin.Secrets(r.Ctx); err != nil || len(all) != 2 || all[0].Name != "KEY" || all[0].Uses != 1 {
		t.Errorf("the secrets are %v, %v", all, err)
	}

	first.do <- func() error { return errors.New("refused " + first.Secrets["KEY"]) }
	second := r.next("a")
	described := r.await("a", client.TaskRunning, "refused ***")
	if log := r.awaitLog("a", "trying again"); strings.Contains(log, "hunter") || described.Spec.Config != nil || described.Spec.Description != "shown" {
		t.Errorf("it is described as %+v, with the log\n%s", described, log)
	}

	r.Must(errors.Join(r.admin.SetSecret(r.Ctx, "KEY", "hunter\"2"), r.admin.DeleteSecret(r.Ctx, "OTHER")))
	if same, err := r.admin.Task(r.Ctx, kind, "a"); err != nil || same.Generation != described.Generation {
		t.Errorf("the same value has led to %+v, %v", same, err)
	}
	r.Must(r.admin.SetSecret(r.Ctx, "KEY", "new"))
	third := r.next("a")
	spec.Config = []byte("two")
	r.Must(r.admin.UpdateTask(r.Ctx, spec))
	fourth := r.next("a")
	if second.ctx.Err() == nil || third.ctx.Err() == nil || third.Secrets["KEY"] != "new" || string(fourth.Config) != "two" || fourth.StateDir != first.StateDir {
		t.Errorf("the runs had %+v and %+v", third.Assignment, fourth.Assignment)
	}
	if log := r.awaitLog("a", "playing two"); strings.Count(log, "msg=stopped") != 2 {
		t.Errorf("the log is\n%s", log)
	}
	r.wantNoMoreRuns()
}

func TestADeletedTaskLeavesNothingToItsNamesake(t *testing.T) {
	r := startRig(t, 1)
	r.Must(errors.Join(r.admin.CreateTopic(r.Ctx, "t"), write(r.Ctx, r.user, "t", 0)))
	spec := client.TaskSpec{Name: "a", Config: []byte("old"), Read: []string{"t"}, Write: []string{"t"}}
	old := r.create(spec)
	for _, c := range []*client.Client{old.Client, r.user} {
		reader, err := c.Consumer(r.Ctx, "t", client.NamedFor(kind, "a"), client.FromEnd(0))
		r.Must(err)
		r.Must(reader.Close())
	}
	_, err := r.user.Consumer(r.Ctx, "t", client.Named(kind+":a"))
	wantError(t, "a task's name", err, client.ErrInvalid)
	_, err = old.Client.Consumer(r.Ctx, "t", client.NamedFor(kind, "a")) // a member that never leaves
	r.Must(err)

	parted := make(chan error, 1)
	old.parting <- func() { parted <- write(r.Ctx, old.Client, "t", 0) }
	for line, lineErr := range r.admin.TaskLog(r.Ctx, kind, "a", true) {
		if err = lineErr; strings.Contains(line.Text, "playing old") {
			old.Logger.Info("later")
		} else if strings.Contains(line.Text, "later") {
			r.Must(r.admin.DeleteTask(r.Ctx, kind, "a"))
		}
	}
	wantError(t, "following its log", err, client.ErrTaskNotFound)
	wantError(t, "a last write", <-parted, client.ErrProducerFenced)

	spec.Config = []byte("new")
	namesake := r.create(spec)
	if log := r.awaitLog("a", "playing new"); strings.Contains(log, "old") || namesake.StateDir == old.StateDir {
		t.Errorf("the namesake has the folder %s and the log\n%s", namesake.StateDir, log)
	}
	r.awaitRemoval(old.StateDir)
	r.Until("only the position of the foreground is left", func() bool {
		all, err := r.admin.Consumers(r.Ctx)
		r.Must(err)
		return len(all) == 1 && all[0].Name == kind+":a"
	})
}

func TestATaskEndsOrWaitsWithAReason(t *testing.T) {
	r := startRig(t, 1)
	bystander := r.create(client.TaskSpec{Name: "bystander", Needs: []string{"folder 1"}})
	r.create(client.TaskSpec{Name: "panics"}).do <- func() error { panic("out of range") }
	r.create(client.TaskSpec{Name: "ends"}).do <- func() error { return nil }
	r.Must(r.admin.CreateTask(r.Ctx, client.TaskSpec{Kind: kind, Name: "needy", Needs: []string{"folder 2"}}))
	r.await("panics", client.TaskFailed, "out of range")
	r.await("ends", client.TaskFinished, "")
	r.await("needy", client.TaskWaiting, "no online node has folder 2")
	if all, err := r.admin.Tasks(r.Ctx, kind); err != nil || len(all) != 4 || all[0].State != client.TaskRunning || bystander.ctx.Err() != nil {
		t.Errorf("the tasks are %+v, %v", all, err)
	}

	for range 500 {
		bystander.Logger.Info(strings.Repeat("é", 3000))
	}
	bystander.Logger.Info("the end")
	if log := r.awaitLog("bystander", "the end"); len(log) > 32<<10 {
		t.Errorf("the log has %d bytes", len(log))
	}

	for what, bad := range map[error][]client.TaskSpec{
		client.ErrInvalid:  {{Kind: "A", Name: "a"}, {Kind: kind, Name: "a:b"}, {Kind: kind, Name: "a", Read: []string{"*"}}, {Kind: kind, Name: "a", Node: 9}},
		client.ErrTooLarge: {{Kind: kind, Name: "a", Config: make([]byte, 64<<10+1)}, {Kind: kind, Name: "a", Needs: []string{strings.Repeat("x", 2<<10)}}},
	} {
		for _, spec := range bad {
			wantError(t, "a bad spec", r.admin.CreateTask(r.Ctx, spec), what)
		}
	}
	wantError(t, "a large secret", r.admin.SetSecret(r.Ctx, "KEY", strings.Repeat("x", 16<<10+1)), client.ErrTooLarge)
	r.wantNoMoreRuns()
}

func TestAStickyTaskWaitsForAnUpdateOnceItsNodeIsRemoved(t *testing.T) {
	r := startRig(t, 2)
	spec := client.TaskSpec{Kind: kind, Name: "a", Sticky: true, Needs: []string{"folder 2"}}
	r.create(spec)
	r.Stop(2)
	r.Must(r.admin.RemoveNode(r.Ctx, 2))
	r.await("a", client.TaskWaiting, "node 2, which has been removed")
	spec.Needs = nil
	r.Must(r.admin.UpdateTask(r.Ctx, spec))
	if again := r.next("a"); again.node != 1 {
		t.Errorf("it runs on node %d", again.node)
	}
}

func TestARetriedRequestTakesEffectOnce(t *testing.T) {
	r := startRig(t, 1)
	conn, err := wire.Dial(r.Addrs()[0], r.Dial, new(wire.Pool))
	r.Must(err)
	defer conn.Close()
	admin, spec := leatv1.NewAdminClient(conn), &leatv1.TaskSpec{Kind: kind, Name: "a"}
	twice := func(call func() error) {
		r.Must(call())
		r.next("a")
		generation := r.await("a", client.TaskRunning, "").Generation
		r.Must(call())
		if now, err := r.admin.Task(r.Ctx, kind, "a"); err != nil || now.Generation != generation {
			t.Errorf("a retry has led to %+v, %v", now, err)
		}
	}
	twice(func() error {
		_, err := admin.CreateTask(r.Ctx, &leatv1.CreateTaskRequest{RequestId: "1", Spec: spec})
		return err
	})
	twice(func() error {
		_, err := admin.UpdateTask(r.Ctx, &leatv1.UpdateTaskRequest{RequestId: "2", Spec: spec})
		return err
	})
	for range 2 { // the retry must spare the namesake
		_, err := admin.DeleteTask(r.Ctx, &leatv1.DeleteTaskRequest{RequestId: "3", Kind: kind, Name: "a"})
		r.Must(err)
		err = r.admin.CreateTask(r.Ctx, client.TaskSpec{Kind: kind, Name: "a"})
		if errors.Is(err, client.ErrTaskExists) {
			return
		}
		r.Must(err)
	}
	t.Error("a retry has deleted a namesake")
}

func TestManyLargeTasksStartAndShowInMetrics(t *testing.T) {
	r := startRig(t, 1)
	const count = 70 // more than one transaction or one answer holds
	r.Must(r.admin.SetSecret(r.Ctx, "KEY", "first"))
	for i := range count {
		r.Must(r.admin.CreateTask(r.Ctx, client.TaskSpec{Kind: kind, Name: strconv.Itoa(i), Config: make([]byte, 20<<10), Secrets: []string{"KEY"}}))
	}
	for i := range count {
		r.next(strconv.Itoa(i))
	}
	r.Must(r.admin.SetSecret(r.Ctx, "KEY", "second"))
	for i := range count {
		r.next(strconv.Itoa(i)).Progress.Lag.Store(int64(i))
	}
	web := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := web.Get("http://" + r.Member(1).Node().HTTPAddr() + "/metrics")
	r.Must(err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	r.Must(err)
	for _, want := range []string{`leat_task_lag_records{kind="puppet",name="7"} 7`, `leat_task_state{kind="puppet",name="69",state="running"} 1`} {
		if !strings.Contains(string(page), want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
