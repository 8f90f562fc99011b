package task_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestAnAssignmentHasATokenForJustItsTopics(t *testing.T) {
	t.Parallel()
	dir, credentials, nodeLog := t.TempDir(), t.TempDir(), new(bytes.Buffer)
	r := &rig{t: t, Cluster: &nodetest.Cluster{Guard: nodetest.NewGuard(t, nodetest.Patience)}}
	secured, err := testcluster.New(r.Ctx, testcluster.DefaultRoles(1))
	r.Must(err)
	defer secured.Close()
	cfg := &secured.Members[0].Config
	cfg.DataDir, cfg.Logger = dir, slog.New(slog.NewTextHandler(nodeLog, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.equip(cfg)
	r.Must(secured.Secure(credentials))
	r.Must(secured.Start(r.Ctx, secured.Members...))
	user, err := secured.Connect(r.Ctx)
	r.Must(err)
	defer user.Close()
	r.admin = user.Admin()
	r.Must(errors.Join(r.admin.CreateTopic(r.Ctx, "in"), r.admin.CreateTopic(r.Ctx, "out"),
		r.admin.CreateModule(r.Ctx, "keep", wasmtest.KeepAll()), r.admin.SetSecret(r.Ctx, "KEY", "hunter2")))

	spec := client.TaskSpec{Kind: kind, Name: "a", Config: []byte("hunter3"), Secrets: []string{"KEY"}, Read: []string{"in"}}
	sink := r.create(spec)
	reader, err := sink.Client.Consumer(r.Ctx, "in", client.NamedFor(kind, "a"))
	r.Must(err)
	r.Must(reader.Close())
	_, _, err = sink.Client.Admin().ModuleWASM(r.Ctx, "keep")
	r.Must(err)
	wantError(t, "writing what it reads", write(r.Ctx, sink.Client, "in", 0), client.ErrDenied)
	wantError(t, "another topic", write(r.Ctx, sink.Client, "out", 0), client.ErrDenied)
	wantError(t, "managing", sink.Client.Admin().SetSecret(r.Ctx, "KEY", "x"), client.ErrDenied)
	if tokens, err := r.admin.Tokens(r.Ctx); err != nil || len(tokens) != 1 {
		t.Errorf("the tokens are %v, %v", tokens, err)
	}

	spec.Read, spec.Write = nil, []string{"out"}
	r.Must(r.admin.UpdateTask(r.Ctx, spec))
	source := r.next("a")
	r.Must(write(r.Ctx, source.Client, "out", 0))
	_, err = source.Client.Consumer(r.Ctx, "in")
	wantError(t, "what it used to read", err, client.ErrDenied)

	revoked := make(chan struct{})
	source.do <- func() error { <-revoked; return nil } // so that its client stays open
	r.Until("it is held", func() bool { return len(source.do) == 0 })
	r.Must(r.admin.DeleteTask(r.Ctx, kind, "a"))
	r.Until("its token has ended", func() bool {
		_, err := source.Client.Admin().Topics(r.Ctx)
		return errors.Is(err, client.ErrUnauthenticated)
	})
	close(revoked)

	r.Must(secured.Members[0].Stop())
	if log := nodeLog.String(); strings.Contains(log, "hunter") || !strings.Contains(log, "operation=SetSecret") {
		t.Errorf("the node has logged\n%s", log)
	}
}
