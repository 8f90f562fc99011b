// Package enginejob is what bench says to the programs that time a SmartModule
// engine, leatengine and fluvio. Each reads a Job and prints a Report, as JSON.
package enginejob

import "time"

// A Job is one stream. The records of Input go through it once, off the clock, with
// the results written to Output. They then go through again and again for Duration.
type Job struct {
	// Module is the path of a .wasm file or, for leat, the name of a built-in.
	Module string
	Params map[string]string
	// Stateless lets leat run several instances of a module.
	Stateless bool
	// Input and Output are files with a value on each line.
	Input, Output string
	Duration      time.Duration
}

// A Report says how a Job went.
type Report struct {
	// FirstBatch is the time from having the module's bytes to having the first results.
	// Only fluvio reports it.
	FirstBatch time.Duration
	// Passes is how often the records went through on the clock, and Results is
	// how many came out in all.
	Passes, Results int64
	Elapsed, CPU    time.Duration
}
