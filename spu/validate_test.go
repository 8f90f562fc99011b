package spu_test

import (
	"errors"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
)

func TestABoundTopicTakesOnlyWhatConforms(t *testing.T) {
	f := start(t)
	admin := f.client.Admin()
	name := f.BindNames(admin)
	f = withRoute(f)
	for _, compression := range []batch.Compression{batch.None, batch.Zstd} {
		ann := name.Of("annannannannannannannannannannannannannannannann")
		for value, phrase := range map[string]string{
			`{"name":"ann"}`:         "not Confluent-framed",
			"":                       "it is empty",
			ann[:len(ann)-1]:         "name",
			ann + "x":                "left",
			nodetest.Name(9).Of("a"): `schema 9, which is no live version of the topic's subject "names"`,
		} {
			_, err := f.send(newBatch(batch.Anonymous(), compression, ann, ann, value, ann))()
			wantError(t, err, wire.Nonconforming, `topic "t"`, "record 3 in a batch of 4", phrase)
		}
	}

	p := f.Producer(f.client)
	f.Must(p.Send(f.Ctx, client.Record{Key: []byte("gone")}))
	f.Must(p.Flush(f.Ctx))
	f.Must(p.Send(f.Ctx, client.Record{Key: []byte("bob"), Value: []byte("bob")}))
	wantError(t, p.Close(f.Ctx), client.ErrInvalid, "1 record was not stored", `with key "bob"`)

	f.Produce(f.client, name.Of("ann"))
	f.Must(admin.AlterTopic(f.Ctx, nodetest.Topic, client.BindSchema("")))
	f.Produce(f.client, "anything")
	f.Want("", name.Of("ann"), "anything")(f.Read(f.client))
}

func TestABoundTopicFollowsItsSubject(t *testing.T) {
	f := start(t)
	admin := f.client.Admin()
	wantError(t, admin.AlterTopic(f.Ctx, nodetest.Topic, client.BindSchema("names")), client.ErrSubjectNotFound, `cannot be bound to subject "names"`)
	wantError(t, admin.CreateTopic(f.Ctx, "u", client.BindSchema("names")), client.ErrSubjectNotFound)
	first := f.BindNames(admin)
	send := func(n nodetest.Name) error {
		_, err := withRoute(f).send(newBatch(batch.Anonymous(), batch.None, n.Of("ann")))()
		return err
	}
	const documented = `{"type":"record","name":"Person","doc":"anybody","fields":[{"name":"name","type":"string"}]}`
	other, err := admin.RegisterSchema(f.Ctx, "others", documented)
	f.Must(err)
	second := nodetest.Name(other.ID)
	wantError(t, send(second), wire.Nonconforming, "no live version")

	_, err = admin.RegisterSchema(f.Ctx, "names", documented)
	f.Must(err)
	f.Must(send(second))
	f.Must(send(first))

	_, err = admin.DeleteSubject(f.Ctx, "names")
	wantError(t, err, client.ErrSchemaInUse, `topic "t" is bound`)
	_, err = admin.DeleteSubject(f.Ctx, "names", client.AtVersion(1))
	f.Must(err)
	wantError(t, send(first), wire.Nonconforming, "no live version")
	_, err = admin.DeleteSubject(f.Ctx, "names", client.AtVersion(2))
	wantError(t, err, client.ErrSchemaInUse)

	_, err = admin.PurgeSubject(f.Ctx, "names", client.AtVersion(1))
	f.Must(err)
	f.Must(admin.DeleteTopic(f.Ctx, nodetest.Topic))
	_, err = admin.DeleteSubject(f.Ctx, "names")
	f.Must(err)
}

func TestARetryFromBeforeTheBindingIsAcknowledged(t *testing.T) {
	f := start(t)
	f.Produce(f.client, "first")
	early := newBatch(batch.Producer{ID: 9}, batch.None, "early")
	_, err := f.send(early)()
	f.Must(err)
	f.BindNames(f.client.Admin())
	f = withRoute(f)

	if offset, err := f.send(early)(); offset != 1 || err != nil {
		t.Errorf("the retry got offset %d, %v", offset, err)
	}
	_, err = f.send(newBatch(batch.Producer{ID: 9, Sequence: 1}, batch.None, "late"))()
	wantError(t, err, wire.Nonconforming)
	f.Want("first", "early")(f.Read(f.client))
}

func TestAControllerOutageRefusesNoRecord(t *testing.T) {
	t.Parallel()
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, nodetest.Apart(1, 1))
	cl := c.Client()
	c.Must(cl.Admin().CreateTopic(c.Ctx, nodetest.Topic))
	name := c.BindNames(cl.Admin())
	p, err := cl.Producer(c.Ctx, nodetest.Topic)
	c.Must(err)
	c.Must(p.Send(c.Ctx, client.Record{}))
	c.Must(p.Flush(c.Ctx)) // the leader is found, and has not needed the schema

	const controller = 2
	c.Stop(controller)
	c.Must(p.Send(c.Ctx, client.Record{Value: []byte(name.Of("ann"))}))
	wantError(t, p.Flush(briefly(t)), client.ErrOutcomeUnknown, "deadline")
	c.Start(controller)
	c.Must(p.Close(c.Ctx))
}

func TestARefusalBlamesNoCallerOfASharedProducer(t *testing.T) {
	f := start(t)
	name := f.BindNames(f.client.Admin())
	p := f.Producer(f.client, client.Shared(), client.Linger(time.Hour)) // unchecked, as at the moment of binding
	sound, err := p.Submit(f.Ctx, client.Record{Value: []byte(name.Of("ann"))})
	f.Must(err)
	f.Must(p.Send(f.Ctx, client.Record{Value: []byte("bob")}))
	wantError(t, p.Close(f.Ctx), client.ErrUnavailable, "2 records were not stored")
	if _, err = sound.Wait(f.Ctx); !errors.Is(err, client.ErrUnavailable) || errors.Is(err, client.ErrInvalid) {
		t.Errorf("the sound record got %v", err)
	}
}
