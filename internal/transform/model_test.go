package transform_test

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
)

// padding makes a result large enough that a few of them end a stage's turn.
var padding = make([]byte, 400<<10)

// drawModule returns a module whose every result depends on all that it has seen, so
// that a record lost, repeated or reordered anywhere shows at the chain's end.
func drawModule(t *rapid.T) *fake { return drawFake(t, true) }

// drawFake is drawModule or, if it is not to remember, a module that is stateless.
func drawFake(t *rapid.T, remembers bool) *fake {
	kinds := []transform.Kind{transform.Filter, transform.Map, transform.ArrayMap}
	if remembers {
		kinds = append(kinds, transform.Aggregate)
	}
	kind := rapid.SampledFrom(kinds).Draw(t, "kind")
	rejectOneIn := rapid.SampledFrom([]uint32{3, 20, 1 << 31}).Draw(t, "reject one in")
	trapOneIn := rapid.SampledFrom([]uint32{97, 1 << 31}).Draw(t, "trap one in")
	return &fake{kind: kind, perRun: rapid.IntRange(1, 10).Draw(t, "per run"), newFunc: func() valueFunc {
		var state uint32
		return func(value, accumulator []byte) ([][]byte, error) {
			if !remembers {
				state = 0
			}
			state = crc32.ChecksumIEEE(fmt.Appendf(nil, "%d %.16s %s", state, value, accumulator))
			digest := fmt.Append(nil, state)
			switch {
			case state%trapOneIn == 0:
				return nil, errors.New("trapped")
			case state%rejectOneIn == 0:
				return nil, &transform.Rejection{Reason: "rejected"}
			case kind == transform.Filter:
				return [][]byte{value}[:min(state%4, 1)], nil
			case kind == transform.ArrayMap:
				return [][]byte{digest, value, padding}[:state%4], nil
			}
			return [][]byte{digest}, nil
		}
	}}
}

// model is what a chain must amount to: one input at a time through every stage.
type model struct {
	stages       []transform.Stage
	funcs        []valueFunc
	accumulators [][]byte
}

func newModel(stages []transform.Stage) *model {
	m := &model{stages: stages}
	for _, stage := range stages {
		m.funcs = append(m.funcs, stage.Module.(*fake).newFunc())
		m.accumulators = append(m.accumulators, stage.Accumulator)
	}
	return m
}

func (m *model) apply(in batch.Record) (results []batch.Record, failure *transform.StepError) {
	if in.Value == nil {
		return []batch.Record{in}, nil
	}
	values := [][]byte{in.Value}
	for i, stage := range m.stages {
		var next [][]byte
		accumulator := m.accumulators[i]
		for _, value := range values {
			made, err := m.funcs[i](value, accumulator)
			if err != nil {
				return nil, &transform.StepError{Step: stage.Name, Offset: in.Offset, Reason: err.Error()}
			}
			if next = append(next, made...); stage.Module.Kind() == transform.Aggregate {
				accumulator = made[0]
			}
		}
		values, m.accumulators[i] = next, accumulator
	}
	for _, in.Value = range values {
		results = append(results, in)
	}
	return results, nil
}

// T3, T4: however a stream is cut into calls, and wherever steps stop or fail, a chain
// gives the results, errors and accumulators of the model.
func TestChainMatchesTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stages []transform.Stage
		for i, module := range rapid.SliceOfN(rapid.Custom(drawModule), 0, 4).Draw(t, "modules") {
			stages = append(stages, transform.Stage{Name: fmt.Sprint("step ", i), Module: module})
			if module.kind == transform.Aggregate {
				stages[i].Accumulator = []byte("start")
			}
		}
		chain, err := transform.Open(t.Context(), stages)
		if err != nil {
			t.Fatal(err)
		}
		defer chain.Close()
		m := newModel(stages)
		for rest := drawRecords(t); len(rest) > 0 && err == nil; {
			offered := cloneValues(rest[:rapid.IntRange(1, len(rest)).Draw(t, "offered")])
			var got transform.Result
			got, err = chain.Apply(t.Context(), offered)
			if rapid.Bool().Draw(t, "rest") {
				chain.Rest()
			}
			m.checkResult(t, rest[:got.Consumed], got)
			if !reflect.DeepEqual(chain.Accumulators(), append([][]byte{}, m.accumulators...)) {
				t.Fatalf("got accumulators %q, want %q", chain.Accumulators(), m.accumulators)
			}
			if rest = rest[got.Consumed:]; err != nil {
				m.checkEnd(t, rest[0], err)
			} else if got.Consumed == 0 {
				t.Fatal("no progress")
			}
			for _, r := range offered {
				clear(r.Value) // the chain must not rely on the caller's memory
			}
		}
	})
}

func (m *model) checkResult(t *rapid.T, consumed []batch.Record, got transform.Result) {
	var want []batch.Record
	var failure *transform.StepError
	for _, r := range consumed {
		if failure != nil {
			t.Fatalf("went on after %v", failure)
		}
		var results []batch.Record
		results, failure = m.apply(r)
		want = append(want, results...)
	}
	if !reflect.DeepEqual(got.Failure, failure) || failure != nil && failure.Reason != "rejected" {
		t.Fatalf("got failure %v, want %v", got.Failure, failure)
	}
	if !slices.EqualFunc(got.Records, want, func(a, b batch.Record) bool { return reflect.DeepEqual(a, b) }) {
		t.Fatalf("got %v\nwant %v", describe(got.Records), describe(want))
	}
}

func (m *model) checkEnd(t *rapid.T, next batch.Record, err error) {
	if _, fatal := m.apply(next); !reflect.DeepEqual(err, fatal) || fatal.Reason != "trapped" {
		t.Fatalf("got error %v, want %v", err, fatal)
	}
}

func drawRecords(t *rapid.T) []batch.Record {
	records := make([]batch.Record, rapid.IntRange(1, 60).Draw(t, "records"))
	for i := range records {
		name := fmt.Append(nil, i)
		records[i] = batch.Record{Offset: int64(3 * i), Timestamp: int64(-i), Key: name, Headers: []batch.Header{{Value: name}}}
		if rapid.IntRange(0, 5).Draw(t, "tombstone at 0") > 0 {
			records[i].Value = name
		}
	}
	return records
}

func cloneValues(records []batch.Record) []batch.Record {
	records = slices.Clone(records)
	for i := range records {
		records[i].Value = bytes.Clone(records[i].Value)
	}
	return records
}

func describe(records []batch.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d:%.12q", r.Offset, r.Value))
	}
	return lines
}
