package client_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
)

const topic = nodetest.Topic

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, options ...client.TopicOption) (*nodetest.Rig, *client.Client) {
	t.Helper()
	t.Parallel()
	r := nodetest.Start(t)
	return r, r.CreateTopic(options...)
}

var wantError = nodetest.WantError

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestConnectTriesEachAddress(t *testing.T) {
	r, _ := start(t)
	dial := client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
		if address != r.Node.Addr() {
			return nil, errors.New("refused")
		}
		return wire.DialTCP(ctx, address)
	})
	_, err := client.Connect(r.Ctx, dial, client.Addresses("a:1", "b:2"))
	wantError(t, err, client.ErrUnavailable, "a:1, b:2")

	c, err := client.Connect(r.Ctx, dial, client.Addresses("a:1", r.Node.Addr()))
	r.Must(err)
	defer c.Close()
	r.Produce(c, "x")
	r.Want("x")(r.Read(c))
}

func TestCloseEndsProducersAndConsumers(t *testing.T) {
	r, c := start(t)
	p, consumer := r.Producer(c), r.Consumer(c)
	r.Must(c.Close())

	wantError(t, p.Send(r.Ctx, client.Record{}), client.ErrClosed)
	_, err := r.Take(consumer, 1)
	wantError(t, err, client.ErrClosed)
	_, err = c.Admin().Topics(r.Ctx)
	wantError(t, err, client.ErrClosed)
}

func TestAdminTopics(t *testing.T) {
	r, c := start(t, client.Partitions(2), client.Buffered(), client.SegmentSize(4096), client.MaxRecordSize(100))
	admin := c.Admin()
	r.Produce(c, "a", "b", "c", "d")

	topics, err := admin.Topics(r.Ctx)
	r.Must(err)
	want := client.Topic{Name: topic, Partitions: 2, Replicas: 1, MinInSync: 1, Buffered: true, SegmentSize: 4096, MaxRecordSize: 100}
	if diff := cmp.Diff([]client.Topic{want}, topics); diff != "" {
		t.Error(diff)
	}
	partitions, err := admin.Partitions(r.Ctx, topic)
	r.Must(err)
	if p := partitions[1]; p.Partition != 1 || p.Leader != 1 || p.EndOffset != 2 || p.Bytes == 0 || p.Err != nil {
		t.Errorf("got %+v", p)
	}

	wantError(t, admin.CreateTopic(r.Ctx, topic), client.ErrTopicExists)
	wantError(t, admin.CreateTopic(r.Ctx, "a b"), client.ErrInvalid, "A-Z a-z 0-9")
	wantError(t, admin.CreateTopic(r.Ctx, strings.Repeat("a", 300)), client.ErrInvalid, "249")
	wantError(t, admin.CreateTopic(r.Ctx, "none", client.Partitions(0)), client.ErrInvalid, "partitions")
	r.Must(admin.DeleteTopic(r.Ctx, topic))
	_, err = admin.Topic(r.Ctx, topic)
	wantError(t, err, client.ErrTopicNotFound)
}

// C2
func TestAdminWriteWithALostReply(t *testing.T) {
	r, c := start(t)
	r.Network.LoseReplies()
	wantError(t, c.Admin().CreateTopic(soon(t), "maybe"), client.ErrOutcomeUnknown)

	created := make(chan error, 1)
	go func() { created <- c.Admin().CreateTopic(r.Ctx, "once") }()
	witness := r.Client().Admin()
	r.Until("the topic exists", func() bool { _, err := witness.Topic(r.Ctx, "once"); return err == nil })
	r.Network.Cut()
	r.Must(<-created)

	r.Network.LoseReplies()
	go func() { created <- c.Admin().CreateTopic(r.Ctx, "closing") }()
	witness = r.Client().Admin()
	r.Until("the topic exists", func() bool { _, err := witness.Topic(r.Ctx, "closing"); return err == nil })
	r.Must(c.Close())
	wantError(t, <-created, client.ErrOutcomeUnknown)
}

// C3
func TestATopicSharesNothingWithItsNamesake(t *testing.T) {
	r, c := start(t)
	r.Produce(c, "old")
	p, consumer := r.Producer(c), r.Consumer(c)
	r.Must(c.Admin().DeleteTopic(r.Ctx, topic))
	r.Must(c.Admin().CreateTopic(r.Ctx, topic))
	r.Produce(c, "new")

	_, err := r.Take(consumer, 1)
	wantError(t, err, client.ErrTopicNotFound)
	if err = p.Send(r.Ctx, client.Record{Value: []byte("stray")}); err == nil {
		err = p.Flush(r.Ctx)
	}
	wantError(t, err, client.ErrTopicNotFound)
	r.Want("new")(r.Read(c))
}
