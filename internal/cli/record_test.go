package cli_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/leatstream/leat/client"
)

// The Go client sees what consume does not print: headers, and nil as against empty.
func TestProducedRecordsAsTheClientSeesThem(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce("\n")
	s.run("produce", "t", "--raw", "--key", "")
	s.run("produce", "t", "--key-separator", ":", "-f", s.file(":\n"))
	s.run("produce", "t", "--header", "a=b=c,d", "--header", "a=", "-f", s.file("v\n"))

	consumer, err := connect(t, s.node().Addr).Consumer(t.Context(), "t", client.FromBeginning(), client.StopAtEnd())
	check(t, err)
	var got []client.Record
	for record, err := range consumer.Records(t.Context()) {
		check(t, err)
		got = append(got, record)
	}
	empty := []byte{}
	want := []client.Record{
		{Value: empty},
		{Key: empty, Value: empty},
		{Key: empty, Value: empty},
		{Value: []byte("v"), Headers: []client.Header{{Key: "a", Value: []byte("b=c,d")}, {Key: "a", Value: empty}}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(client.Record{}, "Time", "Offset")); diff != "" {
		t.Error(diff)
	}
}
