//go:build cgo

package wasm

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

// maxResults is how many empty records a chain could deliver at once.
const maxResults = transform.MaxResultBytes / 32

var (
	errStrayResult   = errors.New("it has a result out of order, or for a record that it was not given")
	errStrayError    = errors.New("it has an error for a record that it was not given")
	errMissingResult = errors.New("it lacks the result for a record")
	errAccumulator   = errors.New("its accumulator differs from its last result")
)

// answer is a guest's reply to one input, checked and matched to the input's records.
type answer struct {
	kind    kind
	output  abi.Output
	sources []int // for each result, the index of its record
	done    int   // how many records the guest got through
}

// read replaces a with the answer to in.
func (a *answer) read(r reply, in []transform.Record) error {
	if r.status < 0 {
		return fmt.Errorf("it returned %v", r.status)
	} else if len(r.output) == 0 {
		return errors.New("it returned without announcing an output")
	}
	err := a.output.Decode(r.output, a.kind.wire, maxResults)
	if errors.Is(err, abi.ErrTooManyRecords) {
		return transform.ErrOutputLimit
	} else if err == nil {
		err = a.check(r.status, in)
	}
	if err != nil {
		return fmt.Errorf("its output is malformed: %w", err)
	}
	return nil
}

func (a *answer) check(status abi.Status, in []transform.Record) error {
	results := a.output.Records
	if int(status) != len(results) {
		return fmt.Errorf("it has %d results, and the status says %d", len(results), status)
	}
	if err := a.match(in); err != nil {
		return err
	}
	if a.kind.oneToOne() && len(results) != a.done {
		return errMissingResult
	}
	// A chain takes the latest result for the accumulator, as the ABI promises.
	if n := len(results); a.kind.wire == abi.Aggregate && n > 0 && !bytes.Equal(results[n-1].Value, a.output.Accumulator) {
		return errAccumulator
	}
	return nil
}

// match finds the record that each result came from, and any that was rejected.
func (a *answer) match(in []transform.Record) error {
	next := 0
	seek := func(offset int64) bool {
		for next < len(in) && in[next].Offset != offset {
			next++
		}
		return next < len(in)
	}
	a.sources = a.sources[:0]
	for i := range a.output.Records {
		if a.kind.wire == abi.ArrayMap { // its results say nothing, but it had only one record
			a.sources = append(a.sources, 0)
			continue
		}
		if !seek(in[0].Offset + a.output.Records[i].OffsetDelta) {
			return errStrayResult
		}
		a.sources = append(a.sources, next)
		next++
	}
	if a.done = len(in); a.output.Error != nil {
		if !seek(a.output.Error.Offset) {
			return errStrayError
		}
		a.done = next
	}
	return nil
}

// deliver adds the results to out, and returns as a Step's Run does.
func (a *answer) deliver(in []transform.Record, out *transform.Output) (done int, err error) {
	for i, source := range a.sources {
		from := &in[source]
		key, value := a.output.Records[i].Key, a.output.Records[i].Value
		if a.kind.wire == abi.Filter {
			key, value = from.Key, from.Value
		}
		if err := out.Add(from, key, value); err != nil {
			return source, err
		}
	}
	if a.output.Error != nil {
		return a.done, &transform.Rejection{Reason: oneLine(a.output.Error.Hint)}
	}
	return a.done, nil
}
