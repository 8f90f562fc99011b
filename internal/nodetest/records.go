package nodetest

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
)

// Topic is the name that the rig's helpers work on.
const Topic = "t"

// CreateTopic creates Topic, and returns a client.
func (r *Rig) CreateTopic(options ...client.TopicOption) *client.Client {
	r.t.Helper()
	c := r.Client()
	r.Must(c.Admin().CreateTopic(r.Ctx, Topic, options...))
	return c
}

// Producer returns a producer for Topic, which ends with its client.
func (r *Rig) Producer(c *client.Client, options ...client.ProducerOption) *client.Producer {
	r.t.Helper()
	p, err := c.Producer(r.Ctx, Topic, options...)
	r.Must(err)
	return p
}

// Consumer returns a consumer of Topic, which ends with its client.
func (r *Rig) Consumer(c *client.Client, options ...client.ConsumerOption) *client.Consumer {
	r.t.Helper()
	consumer, err := c.Consumer(r.Ctx, Topic, options...)
	r.Must(err)
	return consumer
}

// Produce stores a record for each value in Topic.
func (r *Rig) Produce(c *client.Client, values ...string) {
	r.t.Helper()
	p := r.Producer(c)
	for _, value := range values {
		r.Must(p.Send(r.Ctx, client.Record{Value: []byte(value)}))
	}
	r.Must(p.Close(r.Ctx))
}

// Read returns the values in Topic, up to the error that ended them if any.
// Unless the options say otherwise, it reads from the beginning to the end.
func (r *Rig) Read(c *client.Client, options ...client.ConsumerOption) ([]string, error) {
	consumer, err := c.Consumer(r.Ctx, Topic, append([]client.ConsumerOption{client.FromBeginning(), client.StopAtEnd()}, options...)...)
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	return r.Take(consumer, -1)
}

// Take returns a consumer's next n values, or all if n is negative.
func (r *Rig) Take(consumer *client.Consumer, n int) (values []string, err error) {
	for record, err := range consumer.Records(r.Ctx) {
		if err != nil {
			return values, err
		}
		if values = append(values, string(record.Value)); len(values) == n {
			break
		}
	}
	return values, nil
}

// Want returns a check that Read or Take gave these values and no error.
func (r *Rig) Want(want ...string) func(got []string, err error) {
	return func(got []string, err error) {
		r.t.Helper()
		r.Must(err)
		if slices.Equal(got, want) {
			return
		}
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		r.t.Fatalf("got %d values, want %d; after the first %d, got %.40q, want %.40q",
			len(got), len(want), same, got[same:min(same+3, len(got))], want[same:min(same+3, len(want))])
	}
}

// WantError checks an error's kind, and that its message has each of the phrases.
func WantError(t testing.TB, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want an error of kind %q", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("%q does not mention %q", err, phrase)
		}
	}
}

// Numbers returns the numbers from first to last, as text.
func Numbers(first, last int) []string {
	var numbers []string
	for n := first; n <= last; n++ {
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}

// HoldSyncs stalls every sync of the disk until release is called. Held is closed
// once one is waiting.
func (r *Rig) HoldSyncs() (held <-chan struct{}, release func()) { return r.holdSyncs(r.Disk) }
