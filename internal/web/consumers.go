package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

// moveConsumer stores a named consumer's position, which reading never does.
func (a *api) moveConsumer(w http.ResponseWriter, r *http.Request) error {
	var position string
	var from client.ConsumerOption
	q, err := params{"position": one(&position, parsePosition), "from": one(&from, parseStart)}.read(r)
	if err := cmp.Or(err, refuseBody(r), q.atMostOne("position", "from")); err != nil {
		return err
	} else if len(q.Values) == 0 {
		return wire.Invalid.Errorf(`give the "position" of the last record that is finished, or "from" to start anew`)
	}
	ctx, topic, name := r.Context(), r.PathValue("topic"), r.PathValue("consumer")
	c, release, err := a.Client(ctx)
	if err != nil {
		return err
	}
	defer release()
	if from == nil {
		err = c.StoreBookmark(ctx, name, topic, position)
	} else {
		err = startAnew(ctx, c, name, topic, from)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func startAnew(ctx context.Context, c *client.Client, name, topic string, from client.ConsumerOption) error {
	if err := c.Admin().ResetConsumer(ctx, name, topic, from); !errors.Is(err, client.ErrConsumerNotFound) {
		return err
	}
	consumer, err := c.Consumer(ctx, topic, client.Named(name), client.ManualCommit(), from)
	if err != nil {
		return err
	}
	return consumer.Close()
}
