package store

import (
	"bytes"
	"errors"
	"hash"
	"hash/crc32"
	"io"
	"path"

	"github.com/hashicorp/raft"
)

// checkedSnapshots ends each snapshot with a checksum of its contents and of its
// metadata, which raft's own store leaves unprotected. Reading a damaged one stops the
// store, as raft would try for ever to send it.
type checkedSnapshots struct {
	raft.SnapshotStore
	name string
	stop func(error)
}

func snapshotSum(meta *raft.SnapshotMeta) hash.Hash {
	return checksum(raft.EncodeConfiguration(meta.Configuration), meta.Index, meta.Term, meta.ConfigurationIndex)
}

func (s checkedSnapshots) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	meta := &raft.SnapshotMeta{Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex}
	return checkedSink{sink, snapshotSum(meta)}, nil
}

func (s checkedSnapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	mismatch := func() { s.stop(damaged(path.Join(s.name, id), errChecksum)) }
	stored, source, err := s.SnapshotStore.Open(id)
	if err != nil {
		if err.Error() == "CRC mismatch" { // the file store's own check; there is no sentinel
			mismatch()
		}
		return nil, nil, err
	}
	meta := *stored
	meta.Size -= crc32.Size
	crc := snapshotSum(&meta)
	contents := io.TeeReader(io.LimitReader(source, meta.Size), crc)
	return &meta, struct {
		io.Reader
		io.Closer
	}{io.MultiReader(contents, trailer{source, crc, mismatch}), source}, nil
}

type checkedSink struct {
	raft.SnapshotSink
	crc hash.Hash
}

func (s checkedSink) Write(p []byte) (int, error) {
	s.crc.Write(p)
	return s.SnapshotSink.Write(p)
}

func (s checkedSink) Close() error {
	if _, err := s.SnapshotSink.Write(s.crc.Sum(nil)); err != nil {
		return errors.Join(err, s.Cancel())
	}
	return s.SnapshotSink.Close()
}

// A trailer reads as the end of a snapshot only if the checksum matches.
type trailer struct {
	source   io.Reader
	crc      hash.Hash
	mismatch func()
}

func (t trailer) Read([]byte) (int, error) {
	stored := make([]byte, crc32.Size)
	if _, err := io.ReadFull(t.source, stored); err != nil || !bytes.Equal(stored, t.crc.Sum(nil)) {
		t.mismatch()
		return 0, errChecksum
	}
	return 0, io.EOF
}
