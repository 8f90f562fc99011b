// Package transform runs records through chains of SmartModules.
//
// An [Engine] turns bytes into a [Module], a Module opens a [Step] for each
// stream, and a [Chain] feeds the steps in order. The package knows nothing of
// WebAssembly: engines and native modules are handed in.
package transform

import (
	"context"
	"errors"
	"time"
)

// Kind says what a module does to a record.
type Kind string

// The kinds of module.
const (
	Filter    Kind = "filter"     // keeps it or drops it
	Map       Kind = "map"        // replaces it
	FilterMap Kind = "filter-map" // replaces it or drops it
	ArrayMap  Kind = "array-map"  // replaces it with any number of records
	Aggregate Kind = "aggregate"  // folds it into an accumulator, which becomes its value
)

// ErrExhausted means that the streams already running hold all the memory set
// aside for modules. The module itself may be sound.
var ErrExhausted = errors.New("the memory set aside for SmartModules is used up; " +
	"read fewer partitions at a time, or close other streams")

// Engine compiles uploaded modules. It is safe for concurrent use.
type Engine interface {
	// Compile checks and compiles a module, once for each content hash however
	// many callers ask at once. Its errors say why the bytes are not a SmartModule.
	Compile(ctx context.Context, wasm []byte) (Module, error)
	// Cached returns the module with this hex SHA-256 if it is already compiled.
	Cached(hash string) (Module, bool)
	// Memory returns how many bytes all instances hold, and how many they may.
	Memory() (used, limit int64)
}

// Module is a transform that is ready to run. It is safe for concurrent use, and comparable.
type Module interface {
	Kind() Kind
	// Open returns a fresh instance, or an error if the module refuses its parameters.
	Open(ctx context.Context, setup Setup) (Step, error)
}

// Setup is what an instance starts with.
type Setup struct {
	Params map[string]string
	// Log, if set, is called with each line that the module prints, during the call
	// in which it prints it.
	Log func(line string)
	// Stateless promises that a fresh instance would do as well as this one for any record.
	Stateless bool
	// Bound is the Stage's.
	Bound any
	// Stream is for use during the step's Run.
	Stream Stream
}

// Stream is a chain as seen by a step that has to ask elsewhere about a record.
type Stream interface {
	// Arrived returns a time by which the chain had all the records now in it.
	Arrived() time.Time
	// Away calls wait, and meanwhile leaves the chain's core to others. It fails if ctx ends.
	Away(ctx context.Context, wait func()) error
}

// Step is one instance of a module. It may keep state, so it serves one stream
// and is given each record once, in order.
type Step interface {
	// Run transforms the first done records of in and adds their results to out.
	// Without an error, done is at least 1. An error is about in[done]: after a
	// *Rejection the step goes on with the next record, and any other ends it.
	Run(ctx context.Context, in []Record, out *Output) (done int, err error)
	// Rest lets go of whatever the next Run can rebuild, and keeps the module's state.
	Rest()
	// Close frees the instance.
	Close()
}

// A Learner is a Step that may rebuild its state from records that are already stored.
type Learner interface {
	// LookBack shows the step records, oldest first, over any number of calls before
	// the first Run. An error ends the step.
	LookBack(ctx context.Context, past []Record) error
}

// Record is a record on its way through a chain. Its Value is never nil, and its
// headers wait at the chain's end.
type Record struct {
	Offset     int64
	Timestamp  int64 // Unix ms
	Key, Value []byte

	source int // how many inputs the chain took before the one that this came from
}

// recordOverheadBytes is what a record counts for beyond its contents.
const recordOverheadBytes = 32

func (r *Record) size() int { return recordOverheadBytes + len(r.Key) + len(r.Value) }
