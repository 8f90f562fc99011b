// Package guest is the module's side of the ABI, which the packages for each kind share.
package guest

import (
	"errors"
	"time"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/abi"
)

// Handler runs an author's function on r, and emits its results if it succeeds.
type Handler func(r smartmodule.Record, results *Results) error

// Results takes what a Handler makes of one record.
type Results struct {
	kind        abi.Kind
	source      *abi.Record
	writer      abi.OutputWriter
	accumulator []byte
	lent        []byte
}

// Emit adds a result, which it copies.
func (r *Results) Emit(key, value []byte) {
	result := abi.Record{Key: key, Value: value}
	if r.kind != abi.ArrayMap {
		result.OffsetDelta, result.TimestampDelta = r.source.OffsetDelta, r.source.TimestampDelta
	}
	r.writer.Add(result)
	if r.kind == abi.Aggregate {
		r.accumulator = append(r.accumulator[:0], value...)
	}
}

// Accumulator returns a copy of the latest result's value, so that a function that
// changes it and then fails does no harm.
func (r *Results) Accumulator() []byte {
	r.lent = append(r.lent[:0], r.accumulator...)
	return r.lent
}

// The state of the instance. A guest has one thread, and the host makes one call at a time.
var (
	setup   func(smartmodule.Params) (Handler, error)
	handler Handler
	input   abi.Input
	results Results
)

// Register sets what init calls: build makes the author's function, and adapt
// makes a Handler of that.
func Register[F any](build func(smartmodule.Params) (F, error), adapt func(F) Handler) {
	if setup != nil {
		panic("smartmodule: a module registers one function")
	}
	setup = func(params smartmodule.Params) (Handler, error) {
		fn, err := build(params)
		return adapt(fn), err
	}
}

// Init serves a call to init, and returns its output and status.
func Init(encoded []byte, version abi.Version) ([]byte, abi.Status) {
	list, err := abi.DecodeParams(encoded, version)
	if err != nil {
		return nil, abi.StatusBadInitInput
	}
	params := make(smartmodule.Params, len(list))
	for _, param := range list {
		params[param.Name] = param.Value
	}
	if err := configure(params); err != nil {
		return abi.AppendHint(nil, err.Error()), abi.StatusInitRefused
	}
	return nil, 0
}

func configure(params smartmodule.Params) (err error) {
	if setup == nil {
		return errors.New("the module registered no function; call Register from init, since main never runs")
	}
	defer recoverTo(&err)
	handler, err = setup(params)
	return err
}

// Transform serves a call to the transform, and returns its output and status. The
// output lasts until the next call.
func Transform(kind abi.Kind, encoded []byte, version abi.Version) ([]byte, abi.Status) {
	if err := input.Decode(encoded, kind, version); err != nil {
		return nil, abi.StatusBadInput
	}
	results.kind = kind
	results.accumulator = append(results.accumulator[:0], input.Accumulator...)
	results.writer.Reset()

	var failure *abi.RecordError
	if err := handleAll(handler); err != nil {
		failure = blameSource(err)
	}
	return results.writer.Finish(kind, failure, results.accumulator)
}

// handleAll stops at the first error, which is about results.source.
func handleAll(handle Handler) (err error) {
	defer recoverTo(&err)
	for i := 0; i < len(input.Records) && err == nil; i++ {
		r := &input.Records[i]
		results.source = r
		err = handle(smartmodule.Record{
			Key:       r.Key,
			Value:     r.Value,
			Offset:    input.BaseOffset + r.OffsetDelta,
			Timestamp: time.UnixMilli(input.BaseTimestamp + r.TimestampDelta),
		}, &results)
	}
	return err
}

func blameSource(err error) *abi.RecordError {
	r := results.source
	return &abi.RecordError{Hint: err.Error(), Offset: input.BaseOffset + r.OffsetDelta, Key: r.Key, Value: r.Value}
}
