package user

import (
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

func TestARecordComesBack(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, c := t.Context(), leattest.Start(t).Client()
	must(c.Admin().CreateTopic(ctx, "orders"))
	p, err := c.Producer(ctx, "orders")
	must(err)
	must(p.Send(ctx, client.Record{Value: []byte("tea")}))
	must(p.Close(ctx))

	consumer, err := c.Consumer(ctx, "orders", client.FromBeginning(), client.StopAtEnd())
	must(err)
	var read string
	for record, err := range consumer.Records(ctx) {
		must(err)
		read += string(record.Value)
	}
	if read != "tea" {
		t.Errorf("read %q", read)
	}
}
