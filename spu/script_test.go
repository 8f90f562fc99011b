package spu_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A script is an engine, and the one module that it makes of any bytes. That is an
// array-map which repeats a record as often as its parameter "times" says. It prints
// "start" as it starts and "past OFFSET" as it looks back, and obeys values that begin
// with "bad", "trap" or "say".
type script struct {
	open, opened, seen atomic.Int64
	// before, if set, is called with each record first.
	before func(*transform.Record)
}

// startScript stores the module as "plain" and as "stateless".
func startScript(t *testing.T, s *script, options ...client.TopicOption) fixture {
	t.Parallel()
	f := withTopic(nodetest.Start(t, func(r *nodetest.Rig) { r.Config.Engine = s }), options...)
	f.store("plain", []byte("script"))
	f.Must(f.client.Admin().CreateModule(f.Ctx, "stateless", []byte("script"), client.Stateless()))
	return f
}

func (s *script) Compile(context.Context, []byte) (transform.Module, error) { return s, nil }
func (s *script) Cached(string) (transform.Module, bool)                    { return s, true }
func (s *script) Memory() (used, limit int64)                               { return 0, 0 }
func (s *script) Kind() transform.Kind                                      { return transform.ArrayMap }

func (s *script) Open(_ context.Context, setup transform.Setup) (transform.Step, error) {
	setup.Log("start")
	times, err := strconv.Atoi(setup.Params["times"])
	if err != nil {
		return nil, err
	}
	s.open.Add(1)
	s.opened.Add(1)
	return &scriptStep{s, times, setup.Log}, nil
}

type scriptStep struct {
	script *script
	times  int
	log    func(string)
}

func (s *scriptStep) Rest()  {}
func (s *scriptStep) Close() { s.script.open.Add(-1) }

func (s *scriptStep) LookBack(_ context.Context, past []transform.Record) error {
	for _, r := range past {
		s.log("past " + strconv.FormatInt(r.Offset, 10))
	}
	return nil
}

func (s *scriptStep) Run(_ context.Context, in []transform.Record, out *transform.Output) (int, error) {
	r := &in[0]
	if s.script.seen.Add(1); s.script.before != nil {
		s.script.before(r)
	}
	switch value := string(r.Value[:min(len(r.Value), 20)]); {
	case strings.HasPrefix(value, "bad"):
		return 0, &transform.Rejection{Reason: "refused"}
	case strings.HasPrefix(value, "trap"):
		s.log("last words")
		return 0, errors.New("trapped")
	case strings.HasPrefix(value, "say"):
		s.log(string(r.Value))
	}
	for range s.times {
		if err := out.Add(r, r.Key, r.Value); err != nil {
			return 0, err
		}
	}
	return 1, nil
}

func scripted(name string, times int) *leatv1.Step {
	return &leatv1.Step{Name: name, Params: map[string]string{"times": strconv.Itoa(times)}}
}

// A transcript is all that a subscription sent.
type transcript struct {
	Outputs, Failures []int64 // offsets
	Lines             []string
	Error             string
}

// follow reads partition 0 through a step, with a window of credit that it renews only
// when it is used up.
func (f fixture) follow(t testing.TB, step *leatv1.Step, from, below, window int64) (got transcript) {
	stream := f.consume(&leatv1.ConsumeRequest{
		Chain:     []*leatv1.Step{step},
		Subscribe: []*leatv1.Subscription{{Start: &leatv1.Position{Offset: from}, BelowOffset: &below, CreditBytes: window}},
	})
	defer func() { f.Must(stream.CloseSend()) }()
	for credit := window; ; {
		response := f.receive(stream)
		for _, log := range response.GetLogs() {
			got.Lines = append(got.Lines, log.GetLine())
		}
		if outputs := batch.Batch(response.GetBatches()); len(outputs) > 0 {
			f.Must(outputs.Verify())
			for reader, record := outputs.Reader(), new(batch.Record); reader.Next(record); {
				got.Outputs = append(got.Outputs, record.Offset)
			}
		}
		if failure := response.GetFailure(); failure != nil {
			got.Failures = append(got.Failures, failure.GetOffset())
		}
		if err := wire.FromProto(response.GetError()); err != nil {
			got.Error = err.Error()
		}
		if got.Error != "" || response.GetFinished() {
			return got
		}
		if len(response.GetLogs()) > 0 && response.GetCostBytes() < int64(len(response.GetLogs()[0].GetLine())) {
			t.Errorf("lines were not charged for: %v", response)
		}
		if credit -= response.GetCostBytes(); credit <= 0 {
			f.Must(stream.Send(&leatv1.ConsumeRequest{Credits: []*leatv1.Credit{{Bytes: window - credit}}}))
			credit = window
		}
	}
}
