package store

import (
	"fmt"
	"path"

	"github.com/hashicorp/raft"

	"github.com/leatstream/leat/internal/wire"
)

// Stores are where raft keeps its state. The store adds its checksums to whatever
// it puts in them.
type Stores struct {
	Log       raft.LogStore
	Stable    raft.StableStore
	Snapshots raft.SnapshotStore
}

// Keys of the stable store. The first three are raft's.
const (
	termKey      = "CurrentTerm"
	voteTermKey  = "LastVoteTerm"
	candidateKey = "LastVoteCand"
	ownerKey     = "Owner"
	reachedKey   = "Reached"
	joinedKey    = "Joined"
)

// A backing is raft's stores behind their checksums.
type backing struct {
	log       *checkedLog
	snapshots checkedSnapshots
	close     func() error
}

func openBacking(cfg Config, stop func(error)) (*backing, error) {
	if cfg.Stores == nil {
		return openDisk(cfg, stop)
	}
	return &backing{
		log:       &checkedLog{LogStore: cfg.Stores.Log, stable: cfg.Stores.Stable, name: "the raft log", stop: stop},
		snapshots: checkedSnapshots{cfg.Stores.Snapshots, "snapshots", stop},
		close:     func() error { return nil },
	}, nil
}

func (cfg Config) owner() string {
	owner := fmt.Sprintf("node %d of cluster %s", cfg.NodeID, cfg.ClusterID)
	if cfg.FolderID != "" {
		owner += " in data folder " + cfg.FolderID
	}
	return owner
}

func (cfg Config) member() Member {
	return Member{NodeID: cfg.NodeID, FolderID: cfg.FolderID, Address: cfg.Address}
}

// begin makes the node the sole voter of a new cluster, or a member that waits to
// be added. Unlike raft's own bootstrap it can be repeated after a crash, as only
// its last write counts.
func begin(cfg Config, log *checkedLog) error {
	if err := log.Set([]byte(ownerKey), []byte(cfg.owner())); err != nil {
		return err
	}
	if err := log.setNumber([]byte(termKey), 1); err != nil {
		return err
	}
	if !cfg.Found {
		return log.setNumber([]byte(joinedKey), 1)
	}
	members := raft.EncodeConfiguration(cfg.member().alone())
	return log.StoreLog(&raft.Log{Index: 1, Term: 1, Type: raft.LogConfiguration, Data: members})
}

func metadataLost(name string) error {
	return wire.Corrupt.Errorf("the cluster's metadata is lost, as %s is missing or empty: %s", name, remedy)
}

// load restores the newest snapshot into the machine, and checks all else that
// raft will read. Raft would pass over a bad snapshot and panic at a bad entry.
func (b *backing) load(cfg Config, m *machine) (err error) {
	defer catchDamage(b.log.name, &err)()
	covered, err := b.restoreNewest(m)
	if err != nil {
		return err
	}
	last, err := b.log.LastIndex()
	if err != nil {
		return err
	}
	joined, err := b.log.GetUint64([]byte(joinedKey))
	switch blank := last == 0 && covered == 0 && joined == 0; {
	case err != nil:
		return damaged(b.log.name, err)
	case blank && (cfg.Found || cfg.Join):
		return begin(cfg, b.log)
	case blank:
		return metadataLost(b.log.name)
	}
	if err := b.checkStable(cfg); err != nil {
		return err
	}
	if reached, err := b.log.GetUint64([]byte(reachedKey)); err != nil || max(last, covered) < reached {
		return damaged(b.log.name, fmt.Sprintf("it ends at entry %d, which is not where it was left", last))
	}
	return b.checkEntries(covered, last)
}

// noteReached records a committed index, which no leader will truncate, away from the
// log's own pages, since damage to those can make the log look whole but shorter.
func (b *backing) noteReached(index uint64) {
	if known, err := b.log.GetUint64([]byte(reachedKey)); err == nil && index > known {
		_ = b.log.setNumber([]byte(reachedKey), index) // the older, lower bound still holds
	}
}

// restoreNewest returns the last entry that the snapshot covers, if there is one.
func (b *backing) restoreNewest(m *machine) (uint64, error) {
	all, err := b.snapshots.List()
	if err != nil || len(all) == 0 {
		return 0, err
	}
	_, contents, err := b.snapshots.Open(all[0].ID)
	if err == nil {
		defer contents.Close()
		err = m.Restore(contents)
	}
	if err != nil {
		return 0, damaged(path.Join(b.snapshots.name, all[0].ID), err)
	}
	return all[0].Index, nil
}

func (b *backing) checkStable(cfg Config) error {
	values := map[string]string{}
	for _, key := range []string{termKey, voteTermKey, candidateKey, ownerKey} {
		value, err := b.log.Get([]byte(key))
		if err != nil {
			return damaged(b.log.name, fmt.Sprintf("%s: %v", key, err))
		}
		values[key] = string(value)
	}
	switch owner := values[ownerKey]; {
	case owner == "" || values[termKey] == "":
		return damaged(b.log.name, "its term or its owner is missing")
	case owner != cfg.owner():
		return wire.WrongIdentity.Errorf("%s belongs to %s, not to %s", b.log.name, owner, cfg.owner())
	}
	return nil
}

func (b *backing) checkEntries(covered, last uint64) error {
	first, err := b.log.FirstIndex()
	if err != nil {
		return err
	}
	if first > covered+1 {
		return damaged(b.snapshots.name+" or "+b.log.name, fmt.Sprintf("entries %d to %d are in neither", covered+1, first-1))
	}
	if 0 < last && last < covered {
		// A crash came between receiving a snapshot and dropping the log that it replaces.
		return b.log.DeleteRange(first, last)
	}
	for index := max(1, first); index <= last; index++ {
		if err := b.log.GetLog(index, new(raft.Log)); err != nil {
			return damaged(b.log.name, fmt.Sprintf("entry %d: %v", index, err))
		}
	}
	return nil
}
