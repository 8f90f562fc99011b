package client_test

import (
	"fmt"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestABookmarkResumesAfterEveryOutputWithItsTotal(t *testing.T) {
	r, c := start(t)
	r.Must(c.Admin().CreateModule(r.Ctx, "sum", wasmtest.Sum(t)))
	r.Produce(c, "[1,2,3]", "[]", "bad", "[4]")
	r.Produce(c, "[5,6]", "[7]")
	split, sum := client.Step{Module: "array-map-json"}, client.Step{Module: "sum", Initial: []byte("100")}
	odd := client.Step{Module: "regex-filter", Params: map[string]string{"regex": "[13579]$"}}
	for _, test := range []struct {
		chain []client.Step
		want  []string
	}{
		{[]client.Step{split, sum}, []string{"101", "103", "106", "110", "115", "121", "128"}},
		{[]client.Step{split, sum, odd}, []string{"101", "103", "115", "121"}},
	} {
		var got []string
		for from := client.FromBeginning(); len(got) <= len(test.want); {
			consumer := r.Consumer(c, from, client.Bookmarks(), client.Chain(test.chain...), client.SkipErrors(nil), client.StopAtEnd())
			first := string(consumer.AppendBookmark(nil))
			r.Must(consumer.Close())
			consumer = r.Consumer(c, client.FromBookmark(first), client.Chain(test.chain...), client.SkipErrors(nil), client.StopAtEnd())
			values, err := r.Take(consumer, 1)
			r.Must(err)
			from = client.FromBookmark(string(consumer.AppendBookmark(nil)))
			r.Must(consumer.Close())
			if got = append(got, values...); len(values) == 0 {
				break
			}
		}
		r.Want(test.want...)(got, nil)
	}
}

func TestAStoredBookmarkGivesANamedConsumerItsTotal(t *testing.T) {
	r, c := start(t)
	r.Must(c.Admin().CreateModule(r.Ctx, "sum", wasmtest.Sum(t)))
	r.Produce(c, numbers(1, 4)...)
	sum := client.Transform("sum", nil)
	for _, want := range []int{1, 3} {
		consumer := r.Consumer(c, client.FromStored("billing"), sum)
		r.Want(fmt.Sprint(want))(r.Take(consumer, 1))
		r.Must(c.StoreBookmark(r.Ctx, "billing", nodetest.Topic, string(consumer.AppendBookmark(nil))))
	}
	r.Want("6", "10")(r.Read(c, client.Named("billing"), sum))
}
