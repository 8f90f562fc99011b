// Package abi encodes and decodes what passes between a SmartModule and its host.
// Module authors do not need it: the packages for each kind speak it for them.
//
// The ABI is Fluvio's. The host copies an [Input] into memory that it got from the
// guest's alloc export, and calls the export named after the module's [Kind] with
// its address, length and [Version]. The guest announces where its [Output] is by
// calling the import env.copy_records, and returns a [Status].
//
// Fixed-width numbers are big-endian. Decoded byte slices point into the decoded
// buffer, and decoders never allocate on the word of a count or a length.
package abi

import "fmt"

// Version selects the layout of inputs. Outputs are the same in all versions.
type Version int32

// The versions that leat sends.
const (
	// Legacy is for modules built on fluvio-smartmodule 0.1 to 0.7.1.
	Legacy Version = 17
	// Current is for later ones, and for modules built on the Go SDK.
	Current Version = 22
)

// Kind is what a module does to a record, numbered as in a [RecordError].
type Kind uint8

// The kinds of module.
const (
	Filter Kind = iota
	Map
	ArrayMap
	Aggregate
	FilterMap
)

// Status is what an entry point returns. A transform that succeeds, even in part,
// returns the number of its results; init and look_back return 0.
type Status int32

// The statuses of failure.
const (
	StatusInitRefused  Status = -2 // the output is a hint; see [DecodeHint]
	StatusBadInitInput Status = -10
	StatusBadInput     Status = -11
	StatusBadRecords   Status = -22
	StatusBadOutput    Status = -33
	StatusBadParams    Status = -44 // from modules that predate init

	StatusBadLookBackInput   Status = -66
	StatusBadLookBackRecords Status = -77
	StatusBadLookBackOutput  Status = -88
	StatusLookBackFailed     Status = -99 // see [DecodeLookBackError]
)

// String describes the status for people.
func (s Status) String() string {
	switch s {
	case StatusInitRefused, StatusBadParams:
		return fmt.Sprintf("status %d (parameters refused)", int32(s))
	case StatusBadInitInput, StatusBadInput, StatusBadRecords, StatusBadLookBackInput, StatusBadLookBackRecords:
		return fmt.Sprintf("status %d (input not understood)", int32(s))
	case StatusBadOutput, StatusBadLookBackOutput:
		return fmt.Sprintf("status %d (output not encodable)", int32(s))
	}
	return fmt.Sprintf("status %d", int32(s))
}
