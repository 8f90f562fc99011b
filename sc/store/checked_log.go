package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/leatstream/leat/internal/wire"
)

// A checkedLog adds checksums to raft's log and stable stores, and writes nothing
// more once a write has failed: after a failed sync, a later one can succeed
// with the data unwritten.
type checkedLog struct {
	raft.LogStore
	stable raft.StableStore
	name   string
	stop   func(error)
	failed atomic.Pointer[error]
	inUse  atomic.Bool // only raft's own goroutines read entries from now on
	// voteTerm waits for the candidate, which raft sets next. In raft's order, a crash
	// between the two would give the new term's vote to the last term's candidate.
	voteTerm uint64
}

func entrySum(e *raft.Log) []byte { return checksum(e.Data, e.Index, e.Term, uint64(e.Type)).Sum(nil) }

// GetLog ends the goroutine of a running raft at a damaged entry, as SetUint64 does
// at a failed write: raft would panic if it were about to apply that entry.
func (l *checkedLog) GetLog(index uint64, entry *raft.Log) error {
	err := l.read(index, entry)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		cause := err
		if !errors.Is(err, wire.Corrupt) {
			cause = damaged(l.name, fmt.Sprintf("entry %d: %v", index, err))
		}
		l.stop(cause)
		if l.inUse.Load() {
			runtime.Goexit()
		}
	}
	return err
}

func (l *checkedLog) read(index uint64, entry *raft.Log) (err error) {
	defer catchDamage(l.name, &err)()
	if err := l.LogStore.GetLog(index, entry); err != nil {
		return err // unwrapped, since raft compares it with ErrLogNotFound
	}
	if entry.Index != index || !bytes.Equal(entry.Extensions, entrySum(entry)) {
		return errChecksum
	}
	entry.Extensions = nil
	return nil
}

// IsMonotonic has raft drop the whole log when it installs a leader's snapshot. It
// would otherwise keep entries that were never committed, and could later send them.
func (*checkedLog) IsMonotonic() bool { return true }

func (l *checkedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *checkedLog) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		sealed[i] = new(*entry)
		sealed[i].Extensions = entrySum(entry)
	}
	return l.write(func() error { return l.LogStore.StoreLogs(sealed) })
}

func (l *checkedLog) DeleteRange(first, last uint64) error {
	return l.write(func() error { return l.LogStore.DeleteRange(first, last) })
}

// Get returns nil for a key that was never set.
func (l *checkedLog) Get(key []byte) ([]byte, error) {
	sealed, err := l.stable.Get(key)
	switch {
	case err != nil && err.Error() != "not found": // raft's convention; there is no sentinel
		return nil, err
	case len(sealed) == 0:
		return nil, nil
	}
	value := sealed[:max(0, len(sealed)-crc32.Size)]
	if !bytes.Equal(sealed, seal(key, value)) {
		return nil, errChecksum
	}
	return value, nil
}

func (l *checkedLog) Set(key, value []byte) error {
	if err := l.set(key, value); err != nil || string(key) != candidateKey {
		return err
	}
	return l.setNumber([]byte(voteTermKey), l.voteTerm)
}

// set saves the syncs of a write that changes nothing, as raft makes at each start.
func (l *checkedLog) set(key, value []byte) error {
	if old, err := l.Get(key); err == nil && bytes.Equal(old, value) {
		return nil
	}
	return l.write(func() error { return l.stable.Set(key, seal(key, value)) })
}

func seal(key, value []byte) []byte {
	return checksum(slices.Concat(key, value)).Sum(slices.Clone(value))
}

func (l *checkedLog) GetUint64(key []byte) (uint64, error) {
	value, err := l.Get(key)
	n, _ := binary.Uvarint(value)
	return n, err
}

// SetUint64 is how raft saves its term. Raft must not go on if that fails, and
// would panic at an error. The store has been stopped by then, so it is enough
// to end the goroutine, and the process can report the failure in words.
func (l *checkedLog) SetUint64(key []byte, n uint64) error {
	if string(key) == voteTermKey {
		l.voteTerm = n
	} else if err := l.setNumber(key, n); err != nil {
		runtime.Goexit()
	}
	return nil
}

func (l *checkedLog) setNumber(key []byte, n uint64) error {
	return l.set(key, binary.AppendUvarint(nil, n))
}

func (l *checkedLog) write(do func() error) (err error) {
	if failed := l.failed.Load(); failed != nil {
		return *failed
	}
	defer func() {
		if err != nil {
			l.failed.Store(&err)
			l.stop(err)
		}
	}()
	defer catchDamage(l.name, &err)()
	if err := do(); err != nil {
		return fmt.Errorf("cannot write %s: %w", l.name, err)
	}
	return nil
}
