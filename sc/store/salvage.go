package store

import (
	"errors"

	"github.com/hashicorp/raft"
)

// revisionLeap is more transactions than a member can have missed.
const revisionLeap = 1 << 40

// Salvage returns all that a stopped member's files hold, even the entries that were
// never committed, at a revision above any that the other members can have reached.
func Salvage(cfg Config) (_ *State, err error) {
	m := &machine{state: NewState(), stop: func(error) {}}
	b, err := openDisk(cfg, m.stop)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.load(cfg, m); err != nil {
		return nil, err
	}
	if err := b.replay(m); err != nil {
		return nil, err
	}
	view := m.state.View()
	m.state.replace(View{resources: view.resources, revision: view.applied() + revisionLeap})
	return m.state, nil
}

// replay applies the entries that follow the newest snapshot.
func (b *backing) replay(m *machine) error {
	snapshots, err := b.snapshots.List()
	if err != nil {
		return err
	}
	var index uint64
	if len(snapshots) > 0 {
		index = snapshots[0].Index
	}
	last, err := b.log.LastIndex()
	for index++; index <= last && err == nil && m.broken == nil; index++ {
		var entry raft.Log
		if err = b.log.GetLog(index, &entry); err == nil && entry.Type == raft.LogCommand {
			m.Apply(&entry)
		}
	}
	return errors.Join(err, m.broken)
}

// Refound fills an empty folder with the files of a sole voter that holds a view.
func Refound(cfg Config, view View) (err error) {
	cfg.Found, cfg.Join = false, true // a log without entries
	b, err := openDisk(cfg, func(error) {})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	_, addressEncoder := raft.NewInmemTransport("")
	sink, err := b.snapshots.Create(raft.SnapshotVersionMax, 1, 1, cfg.member().alone(), 1, addressEncoder)
	if err != nil {
		return err
	}
	if err := (snapshot{view}).Persist(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
