package store

import (
	"errors"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

const (
	// MaxEntryBytes bounds a transaction in the raft log, where it is compressed.
	MaxEntryBytes = 512 << 10
	// format is the version of entries and snapshots.
	format = 1
)

// ErrConflict says that a transaction had no effect, because something that it
// read has changed.
var ErrConflict = errors.New("the transaction read something that has changed since")

// A Txn collects writes that take effect together or not at all. Each read through
// it becomes a guard, so the writes happen only if all that they were decided on
// still holds, absence included. Its reads do not see its own writes.
type Txn struct {
	base    View
	command *scv1.Transaction
	err     error // a value could not be encoded
}

// Begin starts a transaction that reads from the view.
func (v View) Begin() *Txn {
	return &Txn{base: v, command: &scv1.Transaction{BaseRevision: v.applied()}}
}

// Quiet keeps the transaction from watches, and from raising the revision. It is for
// frequent writes to kinds that nobody watches.
func (t *Txn) Quiet() { t.command.Quiet = true }

// Unguarded returns the view that the transaction reads from. It is for resources that never
// change without another, which the caller reads through the transaction.
func (t *Txn) Unguarded() View { return t.base }

func (t *Txn) find(s span, limit int) []*resource {
	found := t.base.find(s, limit)
	if len(found) == limit {
		s.to = found[limit-1].Name + successor // what lies beyond was not read
	}
	t.command.Guards = append(t.command.Guards,
		&scv1.Guard{Kind: s.kind, From: []byte(s.from), To: []byte(s.to), Count: int64(len(found))})
	return found
}

func (t *Txn) write(w *scv1.Write) { t.command.Writes = append(t.command.Writes, w) }

// encode returns the transaction as a raft entry, or nil if it writes nothing.
func (t *Txn) encode() ([]byte, error) {
	if t.err != nil || len(t.command.GetWrites()) == 0 {
		return nil, t.err
	}
	plain, err := proto.Marshal(t.command)
	if err != nil {
		return nil, unencodable(err)
	}
	entry := append([]byte{format}, snappy.Encode(nil, plain)...)
	if len(entry) > MaxEntryBytes {
		return nil, wire.TooLarge.Errorf("the change takes %s of metadata, and one change may take %s",
			humanize.IBytes(uint64(len(entry))), humanize.IBytes(MaxEntryBytes))
	}
	return entry, nil
}

func unencodable(err error) error {
	return wire.Invalid.Errorf("the change cannot be stored: %v", err)
}

var errUnknownFormat = errors.New("it is in a format that this version of leat does not know")

func decodeEntry(entry []byte) (*scv1.Transaction, error) {
	if len(entry) == 0 || entry[0] != format {
		return nil, errUnknownFormat
	}
	plain, err := snappy.Decode(nil, entry[1:])
	if err != nil {
		return nil, err
	}
	txn := new(scv1.Transaction)
	return txn, proto.Unmarshal(plain, txn)
}
