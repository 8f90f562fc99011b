package transform_test

import (
	"errors"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, stages ...transform.Stage) *transform.Chain {
	t.Helper()
	chain, err := transform.Open(t.Context(), stages)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(chain.Close)
	return chain
}

func wantOutputLimit(t *testing.T, err error, offset int64) {
	t.Helper()
	want := transform.StepError{Step: "repeat", Offset: offset, Reason: transform.ErrOutputLimit.Error()}
	if got, ok := errors.AsType[*transform.StepError](err); !ok || *got != want {
		t.Errorf("got error %v, want %v", err, &want)
	}
}

func TestT4ExpansionAcrossStepsIsBounded(t *testing.T) {
	in := []batch.Record{{Offset: 7, Value: make([]byte, 1000)}}
	result, err := open(t, repeater(1000), repeater(1000), repeater(1000)).Apply(t.Context(), in)
	wantOutputLimit(t, err, 7)
	if result.Consumed != 0 || len(result.Records) != 0 {
		t.Errorf("consumed %d, with %d records", result.Consumed, len(result.Records))
	}
}

// Steps never see headers, yet every result carries them.
func TestT4HeadersCountTowardsTheLimit(t *testing.T) {
	headers := func(size int) []batch.Header { return []batch.Header{{Key: "h", Value: make([]byte, size)}} }
	in := []batch.Record{
		{Offset: 0, Value: []byte("a"), Headers: headers(4 << 20)},
		{Offset: 1, Headers: headers(30 << 20)},
		{Offset: 2, Value: []byte("c"), Headers: headers(7 << 20)},
	}
	chain := open(t, repeater(10))
	for i, want := range []int{10, 1} {
		result, err := chain.Apply(t.Context(), in[i:])
		if err != nil || result.Consumed != 1 || len(result.Records) != want {
			t.Fatalf("consumed %d, with %d records and error %v", result.Consumed, len(result.Records), err)
		}
	}
	for range 2 { // the error stays
		_, err := chain.Apply(t.Context(), in[2:])
		wantOutputLimit(t, err, 2)
	}
}

func TestApplyRefusesToSkipWhatItHasBegun(t *testing.T) {
	in := make([]batch.Record, 3)
	for i := range in {
		in[i] = batch.Record{Offset: int64(i), Value: make([]byte, 1000)}
	}
	chain := open(t, repeater(2000))
	if result, err := chain.Apply(t.Context(), in); err != nil || result.Consumed != 1 {
		t.Fatalf("consumed %d with error %v", result.Consumed, err)
	}
	if _, err := chain.Apply(t.Context(), in[2:]); err == nil || !strings.Contains(err.Error(), "cannot go on at 2") {
		t.Errorf("got error %v", err)
	}
}

func TestOpenNamesTheModuleAndClosesTheOthers(t *testing.T) {
	first, refusal := repeater(1), errors.New("no")
	_, err := transform.Open(t.Context(), []transform.Stage{first, {Name: "second", Module: &fake{openErr: refusal}}})
	if !errors.Is(err, refusal) || !strings.Contains(err.Error(), `"second"`) {
		t.Errorf("got error %v", err)
	}
	if n := first.Module.(*fake).open.Load(); n != 0 {
		t.Errorf("%d instances are open", n)
	}
}

func TestCloseEndsTheChainOnce(t *testing.T) {
	stage := repeater(1)
	chain := open(t, stage)
	chain.Close()
	chain.Close()
	if n := stage.Module.(*fake).open.Load(); n != 0 {
		t.Errorf("%d instances are open", n)
	}
	if _, err := chain.Apply(t.Context(), []batch.Record{{Value: []byte("a")}}); err == nil {
		t.Error("a closed chain ran")
	}
}
