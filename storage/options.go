package storage

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"time"
)

const (
	// DefaultSegmentBytes is the size at which a log starts a new segment.
	DefaultSegmentBytes = 128 << 20

	defaultJournalBytes = 32 << 20
	defaultMaxOpenFiles = 2048
)

// Options configure a [Store]. The zero value of each is a safe default.
type Options struct {
	// FS defaults to [OS].
	FS FS
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// ReserveBytes is the free space below which appends fail with
	// [ErrDiskFull]. It defaults to 256 MiB or a twentieth of the disk,
	// whichever is less. A negative value reserves nothing.
	ReserveBytes int64
	// JournalBytes is how much is journalled between checkpoints. It defaults
	// to 32 MiB. With hundreds of busy logs, up to four times as much is.
	JournalBytes int64
	// MaxOpenFiles is how many segment files stay open when nothing is using
	// them. Those with unsynced bytes may bring that to twice as many. It defaults
	// to 2,048, or a quarter of what the process may open if that is less.
	MaxOpenFiles int
	// AcceptJournalLoss opens a store whose journal is so damaged that there is
	// no telling which logs lost records. Their offsets may then be used again,
	// so this is for an operator to choose.
	AcceptJournalLoss bool

	// Now defaults to [time.Now].
	Now func() time.Time
	// Random makes the tag of a new store's journal frames. It defaults to
	// [rand.Uint64].
	Random func() uint64
	// Schedule, if set, is handed each background job in place of a goroutine,
	// and must return without running it. Jobs never wait for each other, so a
	// simulation may run them one at a time in any order. Those left at Close
	// can be dropped.
	Schedule func(job func())
}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = OS()
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Random == nil {
		o.Random = rand.Uint64
	}
	o.JournalBytes = cmp.Or(o.JournalBytes, defaultJournalBytes)
	o.MaxOpenFiles = cmp.Or(o.MaxOpenFiles, min(defaultMaxOpenFiles, ProcessFileLimit()/4))
	return o
}

// LogConfig configures a [Log].
type LogConfig struct {
	// SegmentBytes bounds a segment, unless it holds a single batch. It
	// defaults to [DefaultSegmentBytes].
	SegmentBytes int64
	// OnSync is called, with no lock held, after the synced end has moved or
	// the log has gone offline or closed. Calls may overlap. It must not block,
	// and may call [Log.Offsets] and [Log.Err].
	OnSync func()
}
