package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"

	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// A machine is a State as raft drives it. Raft never overlaps its calls.
type machine struct {
	state *State
	stop  func(error)
	// broken is set by an entry that could not be applied; nothing may follow it.
	broken error

	snapshotDue   chan struct{}
	snapshotBytes int // the least loggedBytes at which a snapshot is due
	loggedBytes   int // of entries since the last snapshot
	capturedBytes int // of values in the last snapshot
}

// Apply returns nil, or why the entry had no effect.
func (m *machine) Apply(entry *raft.Log) any {
	if m.broken != nil {
		return m.broken
	}
	txn, err := decodeEntry(entry.Data)
	if err != nil {
		m.broken = fmt.Errorf("entry %d of the controller's log cannot be applied: %w", entry.Index, err)
		m.stop(m.broken)
		return m.broken
	}
	// Waiting for as much log as there is state keeps the cost of snapshots
	// in proportion to what is written.
	if m.loggedBytes += len(entry.Data); m.loggedBytes >= max(m.snapshotBytes, m.capturedBytes) {
		select {
		case m.snapshotDue <- struct{}{}:
			m.loggedBytes = 0
		default:
		}
	}
	return m.state.apply(txn)
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	view := m.state.View()
	m.resetCounts(view.resources)
	return snapshot{view}, m.broken
}

// Restore changes nothing unless it has read all of r.
func (m *machine) Restore(r io.ReadCloser) error {
	in := bufio.NewReader(r)
	var header scv1.SnapshotHeader
	if err := protodelim.UnmarshalFrom(in, &header); err != nil {
		return err
	}
	if header.GetFormat() != format {
		return errUnknownFormat
	}
	resources := newTree()
	for {
		var item scv1.Resource
		switch err := protodelim.UnmarshalFrom(in, &item); {
		case errors.Is(err, io.EOF):
			m.resetCounts(resources)
			m.state.replace(View{resources, header.GetRevision(), header.GetQuiet()})
			return nil
		case err != nil:
			return err
		}
		resources.ReplaceOrInsert(&resource{Key{item.GetKind(), item.GetName()}, item.GetValue(), item.GetRevision()})
	}
}

func (m *machine) resetCounts(captured *tree) {
	m.loggedBytes, m.capturedBytes = 0, 0
	captured.Ascend(func(r *resource) bool {
		m.capturedBytes += len(r.value)
		return true
	})
}

// A snapshot is a view that raft may write out.
type snapshot struct{ view View }

// Persist leaves it to raft to close or cancel the sink.
func (s snapshot) Persist(sink raft.SnapshotSink) error {
	_, err := protodelim.MarshalTo(sink, &scv1.SnapshotHeader{Format: format, Revision: s.view.revision, Quiet: s.view.quiet})
	s.view.resources.Ascend(func(r *resource) bool {
		if err == nil {
			_, err = protodelim.MarshalTo(sink, &scv1.Resource{Kind: r.Kind, Name: r.Name, Value: r.value, Revision: r.revision})
		}
		return err == nil
	})
	return err
}

func (snapshot) Release() {}
