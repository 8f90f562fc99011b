package chains_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

type params = map[string]string

const (
	pet       = `{"type":"record","name":"Pet","fields":[{"name":"age","type":"int"}]}`
	leggedPet = `{"type":"record","name":"Pet","fields":[{"name":"age","type":"int"},{"name":"legs","type":"int","default":4}]}`
)

func framed(id int32, datum string) string { return string(avro.AppendConfluent(nil, id)) + datum }

func register(r *nodetest.Rig, c *client.Client, subject, text string, options ...client.SchemaOption) {
	_, err := c.Admin().RegisterSchema(r.Ctx, subject, text, options...)
	r.Must(err)
}

func TestStepsFindTheClustersSchemasHereAndOnTheSPU(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic()
	register(r, c, "pet", pet)
	register(r, c, "owner", `{"type":"record","name":"Owner","fields":[{"name":"pet","type":"Pet"}]}`,
		client.References(client.SchemaReference{Name: "Pet", Subject: "pet", Version: 1}))
	register(r, c, "blob", `"bytes"`)
	here := func(steps []client.Step, values ...string) ([]string, error) {
		outputs, _, err := run(t, chains.Options{Client: c}, steps, values...)
		return outputs, err
	}
	encode := func(p params) client.Step { return client.Step{Module: "avro-encode", Params: p} }
	decode := func(p params) client.Step { return client.Step{Module: "avro-decode", Params: p} }

	const owner = `{"pet":{"age":3}}`
	r.Want(framed(2, "\x06"))(here([]client.Step{encode(params{"writer-schema": "owner:1"})}, owner))
	r.Want(framed(3, "ab"))(here([]client.Step{encode(params{"writer-schema": "3"})}, `"ab"`))
	single := []client.Step{encode(params{"writer-schema": "owner", "framing": "single-object"}), decode(params{"framing": "single-object"})}
	r.Want(owner)(here(single, owner))
	_, err := here([]client.Step{decode(params{"writer-schema": "pet", "framing": "confluent"})}, framed(2, "\x06"))
	nodetest.WantError(t, err, client.ErrTransformFailed, "ID 2, which is not the writer-schema")

	r.Produce(c, framed(2, "\x06"), framed(4, "\x06\x04"), framed(-1, ""), framed(0, ""), framed(3, "ab"), framed(1, "\x02"))
	var reasons []string
	skip := client.SkipErrors(func(e *client.RecordError) { reasons = append(reasons, e.Reason) })
	r.Want(owner, `"ab"`, `{"age":1}`)(r.Read(c, client.Chain(decode(nil)), skip))
	r.Want("the cluster has no schema with ID 4", "the cluster has no schema with ID -1", "the cluster has no schema with ID 0")(reasons, nil)
	register(r, c, "pet", leggedPet)
	r.Want(`{"age":3}`, `{"age":1}`)(r.Read(c, client.Chain(decode(params{"reader-schema": "pet:1"})), skip))
	_, err = r.Read(c, client.Chain(decode(params{"reader-schema": "pet:3"})))
	nodetest.WantError(t, err, client.ErrTransformFailed, `no version 3 of subject "pet"`)
}

func TestAConsumerKeepsWhatItsSubjectMeantAcrossARestart(t *testing.T) {
	t.Parallel()
	r := nodetest.Start(t)
	c := r.CreateTopic()
	register(r, c, "pet", pet)
	decode := client.Transform("avro-decode", params{"reader-schema": "pet"})
	consumer := r.Consumer(c, client.FromBeginning(), decode)
	register(r, c, "pet", leggedPet)
	r.Produce(c, framed(2, "\x02\x04"))
	r.Want(`{"age":1}`)(r.Take(consumer, 1))
	r.Stop()
	r.Resume()
	r.Produce(c, framed(1, "\x04"))
	r.Want(`{"age":2}`)(r.Take(consumer, 1))
	r.Want(`{"age":1,"legs":2}`, `{"age":2,"legs":4}`)(r.Read(c, decode))
}

func TestWithoutAControllerKnownSchemasWorkAndNewOnesWait(t *testing.T) {
	t.Parallel()
	roles := nodetest.Apart(1, 1)
	cluster := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, roles)
	r, c := &nodetest.Rig{Guard: cluster.Guard}, cluster.Client()
	controller := 1 + slices.IndexFunc(roles, func(r []leatv1.Role) bool { return slices.Contains(r, leatv1.Role_ROLE_SC) })
	r.Must(c.Admin().CreateTopic(r.Ctx, nodetest.Topic))
	register(r, c, "pet", pet)
	register(r, c, "pet", leggedPet)
	waiting := make(chan struct{})
	tell := sync.OnceFunc(func() { close(waiting) })
	consumer := r.Consumer(c, client.FromBeginning(), client.Transform("avro-decode", nil), client.OnModuleLog(func(_, _ string) { tell() }))
	producer := r.Producer(c)
	send := func(value string) {
		r.Must(producer.Send(r.Ctx, client.Record{Value: []byte(value)}))
		r.Must(producer.Flush(r.Ctx))
	}
	send(framed(1, "\x02"))
	r.Want(`{"age":1}`)(r.Take(consumer, 1))
	cluster.Kill(controller)
	send(framed(1, "\x04"))
	r.Want(`{"age":2}`)(r.Take(consumer, 1))
	send(framed(2, "\x06\x04"))
	select {
	case <-waiting:
	case <-r.Ctx.Done():
		t.Fatal("the consumer was not told that it is waiting")
	}
	cluster.Start(controller)
	r.Want(`{"age":3,"legs":2}`)(r.Take(consumer, 1))
}

// An outside registry has "int" for every ID below 100, unless it has a status to answer with.
type outside struct {
	url               string
	status, questions atomic.Int32
}

func startOutside(t *testing.T, status int32) *outside {
	o := new(outside)
	o.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.questions.Add(1)
		if status := o.status.Load(); status != 0 {
			w.WriteHeader(int(status))
		} else if len(strings.TrimPrefix(r.URL.Path, "/schemas/ids/")) > 2 {
			http.Error(w, `{"error_code":40403}`, http.StatusNotFound)
		} else {
			_, _ = io.WriteString(w, `{"schema":"\"int\""}`)
		}
	}))
	t.Cleanup(server.Close)
	o.url = server.URL
	return o
}

func (o *outside) decode() []client.Step {
	return []client.Step{{Module: "avro-decode", Params: params{"registry": o.url}}}
}

func TestAnOutageHoldsAConsumerUpAndSkipsNothing(t *testing.T) {
	t.Parallel()
	o, silent := startOutside(t, http.StatusServiceUnavailable), startOutside(t, http.StatusBadGateway)
	r := nodetest.Start(t, func(r *nodetest.Rig) {
		r.Config.Registries = new(schemas.Outside)
		r.Must(errors.Join(r.Config.Registries.Allow(o.url), r.Config.Registries.Allow(silent.url)))
	})
	c := r.CreateTopic()
	r.Produce(c, framed(1, "\x02"), framed(2, "\x04"))
	skip := client.SkipErrors(func(e *client.RecordError) { t.Errorf("skipped: %v", e) })
	// The SPU sends the line as it gives up, so the consumer has to come again.
	mend := client.OnModuleLog(func(_, line string) {
		if strings.Contains(line, "waiting for the schema with ID 1") {
			o.status.Store(0)
		}
	})
	unopened := make(chan error, 1)
	go func(c *client.Client) {
		_, err := r.Read(c, client.Transform("avro-decode", params{"registry": silent.url, "writer-schema": "1"}))
		unopened <- err
	}(r.Client(client.Timeout(schemas.Patience + time.Second)))
	r.Want("1", "2")(r.Read(c, client.Chain(o.decode()...), skip, mend))
	nodetest.WantError(t, <-unopened, client.ErrUnavailable, silent.url+" answers 502")

	o.status.Store(http.StatusUnauthorized)
	r.Produce(c, framed(3, "\x06"))
	values, err := r.Read(c, client.Chain(o.decode()...), skip)
	r.Want("1", "2")(values, nil)
	nodetest.WantError(t, err, client.ErrTransformFailed, "401")

	unlisted := startOutside(t, 0)
	_, err = r.Read(c, client.Chain(unlisted.decode()...))
	nodetest.WantError(t, err, client.ErrTransformFailed, "--schema-registry")
	if unlisted.questions.Load() > 0 {
		t.Error("the node asked a registry that it was not given")
	}
}

func TestAChainThatPersistsWaitsInPlace(t *testing.T) {
	t.Parallel()
	o := startOutside(t, http.StatusServiceUnavailable)
	options := chains.Options{Registries: schemas.Anywhere(), Persist: true, Cores: transform.NewCores(1), Log: func(_, _ string) { o.status.Store(0) }}
	if outputs, _, err := run(t, options, o.decode(), framed(1, "\x02")); err != nil || !slices.Equal(outputs, []string{"1"}) {
		t.Errorf("got %q, %v", outputs, err)
	}
}

func TestManyRecordsWithAnUnknownIDCostFewQuestions(t *testing.T) {
	t.Parallel()
	o, skipped := startOutside(t, 0), 0
	options := chains.Options{Registries: schemas.Anywhere(), OnError: chains.OnError{Skip: true}, Skipped: func(*client.RecordError) { skipped++ }}
	outputs, _, err := run(t, options, o.decode(), slices.Repeat([]string{framed(1, "\x02"), framed(2, "\x02"), framed(100, "\x02")}, 300)...)
	if err != nil || len(outputs) != 600 || skipped != 300 || o.questions.Load() != 3 {
		t.Errorf("%d outputs, %d skipped, %d questions, %v", len(outputs), skipped, o.questions.Load(), err)
	}
}
