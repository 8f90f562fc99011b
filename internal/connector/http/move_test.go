package http_test

import (
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/kinds"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
)

func TestEventsGoOnAfterAMoveButNotAfterADelete(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, testcluster.DefaultRoles(3), func(cfg *node.Config) {
		cfg.Services = append(cfg.Services, connector.Service(kinds.All(), connector.Folders{}))
	})
	s, j, admin := serve(t, then(events("id: 7\ndata: a\n\n"), hang), events("")), source(t), c.Client().Admin()
	config, err := j.Parse(j.config(s.URL, "backoff_max: 1ms"))
	c.Must(err)
	c.Must(config.CreateTopics(c.Ctx, admin, client.Replicas(3)))
	c.Must(admin.CreateTask(c.Ctx, config.TaskSpec()))
	var task client.Task
	c.Until("the event is stored", func() bool {
		task, err = admin.Task(c.Ctx, connector.TaskKind, config.Name)
		return err == nil && task.Out == 1
	})

	c.Stop(task.Node)
	c.Until("it has moved", func() bool { return len(s.requests()) > 1 })
	wantSame(t, s.headers("Last-Event-ID")[:2], []string{"", "7"})

	c.Must(admin.DeleteTask(c.Ctx, connector.TaskKind, config.Name))
	c.Must(admin.CreateTask(c.Ctx, config.TaskSpec()))
	c.Until("its namesake starts afresh", func() bool {
		ids := s.headers("Last-Event-ID")
		return ids[len(ids)-1] == ""
	})
}

func TestEventsGoOnWithANewTokenButNotFromAnotherStream(t *testing.T) {
	t.Parallel()
	s, j := serve(t, then(events("id: 7\ndata: a\n\n"), hang)), source(t)
	j.StateDir = t.TempDir()
	for _, query := range []string{"?stream=a&access_token=old", "?stream=a&access_token=new", "?stream=b&access_token=new"} {
		run := j.start(s.URL + query)
		run.AwaitRecords(1)
		wantSame(t, run.Stop(), nil)
	}
	wantSame(t, s.headers("Last-Event-ID"), []string{"", "7", ""})
}
