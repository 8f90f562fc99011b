package client_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/storage"
)

const deadTopic = "dead"

// elements refuses a value that is not a JSON array.
var elements = client.Transform("array-map-json", nil)

// eachKindOfConsumer runs a test with the option for a plain, a named and a group consumer.
func eachKindOfConsumer(t *testing.T, test func(t *testing.T, kind client.ConsumerOption, stores bool)) {
	t.Parallel()
	for name, kind := range map[string]client.ConsumerOption{"plain": client.FromBeginning(), "named": client.Named("n"), "group": client.Group("n")} {
		t.Run(name, func(t *testing.T) { test(t, kind, name != "plain") })
	}
}

func deadLetters(g nodetest.Guard, c *client.Client) (letters []client.Record) {
	consumer, err := c.Consumer(g.Ctx, deadTopic, client.FromBeginning(), client.StopAtEnd())
	g.Must(err)
	defer consumer.Close()
	for letter, err := range consumer.Records(g.Ctx) {
		g.Must(err)
		letters = append(letters, letter)
	}
	return letters
}

func countBatches(r *nodetest.Rig, topic string) int {
	described, err := leatv1.NewAdminClient(r.Conn()).DescribeTopic(r.Ctx, &leatv1.DescribeTopicRequest{Name: topic})
	r.Must(err)
	batches, _ := nodetest.ReplicaIn(r.Disk, r.Config.DataDir, storage.LogID{Topic: described.GetTopic().GetId()}).Batches() // the error says why they end
	return len(batches)
}

// everyOtherBad returns "[0]", "bad 1", "[2]" and so on, and the good ones' outputs.
func everyOtherBad(n int) (values, outputs []string) {
	for i := 0; i < n; i += 2 {
		values, outputs = append(values, fmt.Sprintf("[%d]", i), fmt.Sprint("bad ", i+1)), append(outputs, strconv.Itoa(i))
	}
	return values, outputs
}

func TestSkipErrorsTellsOfEachRecordInItsPlace(t *testing.T) {
	eachKindOfConsumer(t, func(t *testing.T, kind client.ConsumerOption, stores bool) {
		r, c := start(t)
		r.Produce(c, "first", "[1,2]", "second", "third", "[3]", "last")
		var got []string
		consumer := r.Consumer(c, kind, elements, client.StopAtEnd(), client.SkipErrors(func(e *client.RecordError) {
			got = append(got, fmt.Sprintf("%s@%d", e.Record.Value, e.Offset))
		}))
		for record, err := range consumer.Records(r.Ctx) {
			r.Must(err)
			got = append(got, string(record.Value))
		}
		r.Want("first@0", "1", "2", "second@2", "third@3", "3", "last@5")(got, consumer.Close())
		if stores {
			wantStored(t, r, c, 6)
		}
	})
}

func TestSkipErrorsDoesNotSkipATrap(t *testing.T) {
	r, c := start(t)
	r.Produce(c, "a", wasmtest.Trigger, "b")
	values, err := r.Read(c, client.Chain(client.Step{Module: "trap", WASM: wasmtest.Trap()}), client.SkipErrors(nil))
	r.Want("a")(values, nil)
	wantError(t, err, client.ErrTransformFailed, "offset 1")
}

func TestADeadLetterIsTheStoredRecordWithWhereAndWhy(t *testing.T) {
	r, c := start(t, client.Partitions(2))
	r.Must(c.Admin().CreateTopic(r.Ctx, deadTopic))
	original := client.Record{Key: []byte("k"), Value: []byte("[7]"), Headers: []client.Header{{Key: "own", Value: []byte("v")}}, Time: time.UnixMilli(1234)}
	p := r.Producer(c, client.ToPartition(1))
	r.Must(errors.Join(p.Send(r.Ctx, value("[[1]]")), p.Send(r.Ctx, original), p.Close(r.Ctx)))

	var reason string
	r.Want("1")(r.Read(c, elements, elements, client.DeadLetter(deadTopic), client.SkipErrors(func(e *client.RecordError) { reason = e.Reason })))
	for _, header := range [][2]string{{"topic", topic}, {"partition", "1"}, {"offset", "1"}, {"step", "array-map-json"}, {"reason", reason}} {
		original.Headers = append(original.Headers, client.Header{Key: "leat-error-" + header[0], Value: []byte(header[1])})
	}
	if diff := cmp.Diff([]client.Record{original}, deadLetters(r.Guard, c)); diff != "" || reason == "" {
		t.Errorf("the reason is %q: %s", reason, diff)
	}
}

func TestManyDeadLettersAreWrittenOnceAndShareTheirBatches(t *testing.T) {
	eachKindOfConsumer(t, func(t *testing.T, kind client.ConsumerOption, _ bool) {
		r, c := start(t)
		r.Must(c.Admin().CreateTopic(r.Ctx, deadTopic))
		values, outputs := everyOtherBad(2000)
		r.Produce(c, values...)
		r.Want(outputs...)(r.Read(c, kind, elements, client.DeadLetter(deadTopic)))

		letters := deadLetters(r.Guard, c)
		for i, letter := range letters {
			if string(letter.Value) != values[2*i+1] {
				t.Fatalf("letter %d is %q", i, letter.Value)
			}
		}
		if batches := countBatches(r, deadTopic); len(letters) != len(outputs) || batches == 0 || batches > len(letters)/4 {
			t.Errorf("%d letters in %d batches, want %d in far fewer", len(letters), batches, len(outputs))
		}
	})
}

func TestAMemberThatStopsEarlyRepeatsNoDeadLetter(t *testing.T) {
	r, c := start(t)
	r.Must(c.Admin().CreateTopic(r.Ctx, deadTopic))
	values, outputs := everyOtherBad(10)
	r.Produce(c, values...)
	options := []client.ConsumerOption{client.Named("n"), elements, client.DeadLetter(deadTopic)}
	first := r.Consumer(c, options...)
	r.Want("0", "2")(r.Take(first, 2))
	r.Must(errors.Join(first.Commit(r.Ctx), first.Close()))
	r.Want(outputs[2:]...)(r.Read(c, options...))
	if letters := deadLetters(r.Guard, c); len(letters) != 5 {
		t.Errorf("got %d letters, want 5", len(letters))
	}
}

func TestABadDeadLetterTopicFailsWhenTheConsumerIsMade(t *testing.T) {
	eachKindOfConsumer(t, func(t *testing.T, kind client.ConsumerOption, _ bool) {
		r, c := start(t)
		_, err := c.Consumer(r.Ctx, topic, kind, elements, client.DeadLetter("missing"))
		wantError(t, err, client.ErrTopicNotFound, "dead letters", `"missing"`)
		_, err = c.Consumer(r.Ctx, topic, kind, elements, client.DeadLetter(topic))
		wantError(t, err, client.ErrInvalid, "its own dead letters")
		wantStored(t, r, c)
	})
}

func TestNoPositionPassesADeadLetterThatIsRefused(t *testing.T) {
	eachKindOfConsumer(t, func(t *testing.T, kind client.ConsumerOption, stores bool) {
		r, c := start(t)
		r.Must(c.Admin().CreateTopic(r.Ctx, deadTopic, client.MaxRecordSize(1000)))
		r.Produce(c, "[1]", "small", "[2]", strings.Repeat("large", 200), "[3]")
		consumer := r.Consumer(c, kind, elements, client.DeadLetter(deadTopic), client.StopAtEnd())
		values, err := r.Take(consumer, -1)
		wantError(t, err, client.ErrTooLarge, "dead letter for offset 3", `"dead"`)
		r.Want("1", "2")(values, consumer.Close())
		if stores {
			wantStored(t, r, c, 3)
		}
	})
}

func TestNoPositionPassesADeadLetterWhoseTopicIsDeleted(t *testing.T) {
	eachKindOfConsumer(t, func(t *testing.T, kind client.ConsumerOption, stores bool) {
		r, c := start(t)
		r.Must(c.Admin().CreateTopic(r.Ctx, deadTopic))
		consumer := r.Consumer(c, kind, elements, client.DeadLetter(deadTopic))
		probe, err := c.Producer(r.Ctx, deadTopic)
		r.Must(errors.Join(err, c.Admin().DeleteTopic(r.Ctx, deadTopic)))
		r.Until("the topic takes no more", func() bool { return errors.Join(probe.Send(r.Ctx, value("x")), probe.Flush(r.Ctx)) != nil })
		r.Produce(c, "bad", "[1]")
		values, err := r.Take(consumer, -1)
		wantError(t, err, client.ErrTopicNotFound, "dead letter")
		if _ = consumer.Close(); stores { // which fails too, unless the letter was never taken
			wantStored(t, r, c, 0)
		} else {
			r.Want()(values, nil)
		}
	})
}

func TestAPositionWaitsForDeadLettersAcrossAFailover(t *testing.T) {
	t.Parallel()
	cluster := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, nodetest.Apart(3, 1))
	c, ctx := cluster.Client(), cluster.Ctx
	cluster.Must(c.Admin().CreateTopic(ctx, topic, client.ReplicaAssignment([][]int{{1, 2, 3}})))
	cluster.Must(c.Admin().CreateTopic(ctx, deadTopic, client.ReplicaAssignment([][]int{{1, 2, 3}})))
	cluster.Must(cluster.AwaitHealthy(ctx))
	values, outputs := everyOtherBad(200)
	produceTo(cluster.Guard, c, 0, values...)

	// The leader of both topics cannot sync the letters, and then loses power.
	held, _ := cluster.HoldSyncs(1)
	_, release := cluster.HoldSyncs(2)
	_, releaseToo := cluster.HoldSyncs(3)
	consumer, err := c.Consumer(ctx, topic, client.Group("g"), elements, client.DeadLetter(deadTopic), client.FetchBytes(1), client.StopAfter(199))
	cluster.Must(err)
	var got []string
	for record, err := range consumer.Records(ctx) {
		cluster.Must(err)
		if got = append(got, string(record.Value)); len(got) != 10 {
			continue
		}
		<-held
		if err := consumer.Commit(soon(t)); err == nil || storedOffsets(cluster.Guard, c)[0] > 1 {
			t.Fatalf("got %v, with offsets %v stored before a letter is acknowledged", err, storedOffsets(cluster.Guard, c))
		}
		cluster.PowerCut(1)
		release()
		releaseToo()
	}
	cluster.Must(consumer.Close())
	if letters := deadLetters(cluster.Guard, c); len(letters) != len(outputs) || !slices.Equal(got, outputs) {
		t.Errorf("got %d letters, and the outputs %v", len(letters), got)
	}
	awaitStored(cluster.Guard, c, 200)
}

func TestLookbackAndLogsWorkForEachKindOfConsumer(t *testing.T) {
	eachKindOfConsumer(t, func(t *testing.T, kind client.ConsumerOption, _ bool) {
		r, c := start(t)
		r.Produce(c, "a", "b", "c", "a", "b", "c", "d")
		var mu sync.Mutex
		var lines []string
		log := client.OnModuleLog(func(module, line string) {
			mu.Lock()
			defer mu.Unlock()
			lines = append(lines, module+": "+line)
		})
		chain := client.Chain(
			client.Step{Module: "dedup", WASM: wasmtest.Dedup(), Lookback: client.Lookback{Last: 2, Age: time.Hour}},
			client.Step{Module: "echo", WASM: wasmtest.Echo()})
		r.Want("a", "d")(r.Read(c, kind, client.FromOffset(3), chain, log))
		mu.Lock()
		defer mu.Unlock()
		r.Want("echo: starting", "echo: a", "echo: d")(lines, nil)
	})
}
