// Package connector moves records between a topic and something outside, at least once.
//
// A kind of connector is a folder below this one with a [Source] or a [Sink]. It speaks
// its protocol and nothing more: reading the config, chains, retries, positions and
// hiding secrets are done here, once for all.
package connector

import (
	"context"
	"log/slog"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

// Settings are a kind's part of a config.
type Settings interface {
	// Shape takes in the config's `parameters`, or the section named after the kind.
	// It touches nothing outside, since a config is also checked where it will not run.
	Shape() config.Shape
}

// A Source brings records in.
type Source interface {
	Settings
	// Read runs until ctx ends or it fails. It is called again after a failure that may
	// pass, and then goes on from what it last saw stored.
	Read(ctx context.Context, env *Env, out Outlet) error
}

// An Outlet takes a source's records. One goroutine at a time calls it.
type Outlet interface {
	// Send copies a record, and blocks while too many are on their way.
	Send(ctx context.Context, record client.Record) error
	// Flush has all that was sent go on its way, and does not wait for it: call it when
	// there is nothing more to send just now. Once all that is stored, it calls stored,
	// unless that is nil. Such calls come in order, from one goroutine, and none after Read
	// has returned. An error from stored fails the source.
	Flush(ctx context.Context, stored func() error) error
	// Refuse takes Send's place for something that can never be a record, with as much of it
	// as a dead letter should keep. If the config skips such things or makes dead letters of
	// them, it returns nil, and Flush waits for the letter too. Otherwise Read returns its error.
	Refuse(ctx context.Context, record client.Record, reason error) error
}

// A Sink takes records out.
type Sink interface {
	Settings
	// Write runs until in ends, ctx ends or it fails. It is called again after a failure
	// that may pass, and is then given the records from the first that it did not confirm.
	Write(ctx context.Context, env *Env, in Inlet) error
}

// An Inlet gives a sink its records, and counts them from the start of Write.
type Inlet interface {
	// Next waits for records, and returns those that are ready, up to a bound in bytes.
	// A tombstone is among them, with a nil Value.
	// They last until the next call. It returns io.EOF when the connector is stopping, which leaves
	// the sink a few seconds to confirm what it holds. Write may return that like any other error.
	Next(ctx context.Context) ([]client.Record, error)
	// Confirm says that the target has the next count records, after those that were
	// confirmed or refused before. Any goroutine may call it.
	Confirm(count int)
	// Refuse says that the next unconfirmed record, which must be from the latest Next,
	// can never be written. If the config skips such records or makes dead letters of them,
	// it returns nil and the sink goes on. Otherwise Write returns its error.
	Refuse(ctx context.Context, reason error) error
}

// Env is what a running connector may touch.
type Env struct {
	// Identity is the same wherever and whenever the connector runs, but differs between
	// clusters: short text of letters and digits.
	Identity string
	// Files is the only way to a path from the config.
	Files Files
	// StateDir is a folder of the connector's own, which may not exist yet.
	StateDir string
	// ExecutableDir holds users' own connectors. It is empty if there is none.
	ExecutableDir string
	// MaxRecordBytes is the size of the largest record that a source may send.
	MaxRecordBytes int

	// Log hides the connector's secrets, as its errors do.
	Log *slog.Logger
	// Hide makes a secret of more text, such as the password in a URL.
	Hide func(secret string)
	// Working says that the other side has answered, which clears the last failure.
	Working func()
	// Guarded wraps what a new goroutine is to do, so that a panic fails the connector and not its node.
	Guarded func(work func()) func()
	// KeepPlace hands up to 8 KiB to the cluster, and Place returns that on whichever node the
	// connector runs next. After a crash it may be an earlier one. Only StateDir outlasts `connector run`.
	KeepPlace func(place string)
	Place     func() string
}

// Kinds is a table of kinds by type, such as "http-source". Each makes a [Source] or a
// [Sink], as its type says, that has its default settings.
type Kinds map[string]func(Origin) Settings

// These are the keys in Kinds for every type that has no key of its own.
const (
	CustomSource = "*-source"
	CustomSink   = "*-sink"
)

// Origin is what a config says outside a kind's settings.
type Origin struct {
	// Type is as it was written.
	Type string
	// JSONL is set by `protocol: jsonl`, which only users' own connectors take.
	JSONL bool
	// Secrets are those that the config's `secrets` has or declares. A value that is not known yet has a stand-in.
	Secrets map[string]string
}

// Needs are what a node must have to run a connector. Settings that have any say so with
// a method `Needs() Needs`, which may be called when a value from a secret is still missing.
type Needs struct {
	// Files is for a --files-dir, and Executable for a --connector-dir.
	Files, Executable bool
	// Stays is for a connector that keeps data on its node, and so must never move.
	Stays bool
}
