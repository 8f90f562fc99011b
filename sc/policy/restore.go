package policy

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	filling  = scv1.RestorePhase_RESTORE_PHASE_FILLING
	opening  = scv1.RestorePhase_RESTORE_PHASE_OPENING
	restored = scv1.RestorePhase_RESTORE_PHASE_DONE

	// topicsPerOpening fit in a raft entry, even with the longest names.
	topicsPerOpening = 256

	whileRestoring = "a backup is being restored: wait for that or, if it was interrupted, run `leat backup restore` again"
)

// ErrRestoring is the answer to calls that have to wait for the end of a restore.
var ErrRestoring = wire.Unavailable.Errorf(whileRestoring)

// Restoring reports whether a restore has begun and not finished.
func Restoring(r store.Reader) bool {
	state, ok := restores.Get(r, "")
	return ok && state.GetPhase() != restored
}

func sayRestoring(r store.Reader) []string {
	if Restoring(r) {
		return []string{whileRestoring}
	}
	return nil
}

// BeginRestore closes an empty cluster to its users, and reports whether only
// FinishRestore is left to do.
func BeginRestore(txn *store.Txn, req *leatv1.BeginRestoreRequest) (filled bool, err error) {
	if Restoring(txn) {
		state, err := findRestore(txn, req.GetBackupId())
		return state.GetPhase() == opening, err
	}
	if id, epoch := req.GetBackupId(), req.GetLeaderEpoch(); id == "" || len(id) > MaxNameLength || epoch < 0 || epoch > math.MaxInt32/2 {
		return false, wire.Invalid.Errorf("a restore needs its backup's ID, and a leader epoch of 0 to %d", math.MaxInt32/2)
	}
	for _, kind := range req.GetKinds() {
		if _, err := sectionNamed(kind); err != nil {
			return false, err
		}
	}
	if err := checkEmpty(txn); err != nil {
		return false, err
	}
	firstEpoch.raiseTo(txn, uint64(req.GetLeaderEpoch()))
	restores.Put(txn, "", &scv1.Restore{BackupId: req.GetBackupId(), Phase: filling})
	return false, nil
}

// checkEmpty allows tokens, without which nobody could restore.
func checkEmpty(r store.Reader) error {
	var has []string
	note := func(what string, names []string) {
		if len(names) > 0 {
			has = append(has, what)
		}
	}
	note("topics", topics.Names(r, "", 1))
	note("smartmodules", modules.Names(r, "", 1))
	note("connectors", tasks.Names(r, "", 1))
	note("secrets", secrets.Names(r, "", 1))
	note("settings of the schema registry", schemaSettings.Names(r, "", 1))
	if registry, _ := registries.Get(r, ""); registry.GetHighestId() > 0 {
		has = append(has, "given out schema IDs") // nodes and clients remember what even deleted ones stood for
	}
	if len(has) > 0 {
		return wire.Invalid.Errorf("the cluster is not empty, as it has %s: restore into a new one", english.WordSeries(has, "and"))
	}
	// Topics keep their IDs, so what is left of a deleted one could be taken for its restored self.
	if len(tombstones.Names(r, "", 1))+len(consumers.Names(r, "", 1)) > 0 {
		return wire.Unavailable.Errorf("the cluster has yet to remove its deleted topics: start or replace the nodes that are down")
	}
	if len(readRoster(r).destinations()) == 0 {
		return wire.Unavailable.Errorf("a backup cannot be restored until an SPU is online")
	}
	return nil
}

func findRestore(r store.Reader, backupID string) (*scv1.Restore, error) {
	switch state, _ := restores.Get(r, ""); {
	case state != nil && state.GetBackupId() == backupID:
		return state, nil
	case Restoring(r):
		return nil, wire.Invalid.Errorf("the cluster holds part of another backup: finish restoring that one, or use a new cluster")
	}
	return nil, wire.Invalid.Errorf("the cluster is not restoring this backup: begin again")
}

// FinishRestore opens some of the topics, from a name on, and returns the name at which
// to go on. With the last it opens the cluster, and returns none.
func FinishRestore(txn *store.Txn, backupID, from string) (next string, err error) {
	state, err := findRestore(txn, backupID)
	if err != nil || state.GetPhase() == restored {
		return "", err
	}
	page, next := topics.Page(txn, from, topicsPerOpening)
	for _, topic := range page {
		topic.Restoring = false
		topics.Put(txn, topic.GetName(), topic)
	}
	if state.Phase = opening; next == "" {
		state.Phase = restored
		definitionsVersion.add(txn, 1)
	}
	restores.Put(txn, "", state)
	return next, nil
}

// DefinitionKinds names the kinds that there are definitions of.
func DefinitionKinds(r store.Reader) (kinds []string) {
	for _, d := range definitions.List(r, "") {
		kinds = append(kinds, d.GetKind())
	}
	return slices.Compact(kinds)
}

// RestoreNotes says how the cluster differs from the backup that was restored last.
func RestoreNotes(r store.Reader) (notes []string) {
	state, _ := restores.Get(r, "")
	if count := state.GetShrunkTopics(); count > 0 {
		notes = append(notes, fmt.Sprintf("%s had more replicas than this cluster has SPUs, and now %s %d: once there are more, use `leat topic alter NAME -r N`",
			counted(count, "topic"), english.PluralWord(int(count), "has", "have"), state.GetShrunkTo()))
	}
	for _, name := range slices.Sorted(maps.Keys(state.GetRenamedTokens())) {
		notes = append(notes, fmt.Sprintf("the backup's token %q is now named %q, as this cluster has its own", name, state.GetRenamedTokens()[name]))
	}
	all := readRoster(r)
	for _, spec := range taskSpecs.List(r, "") {
		if task, _ := tasks.Get(r, taskName(spec)); task.GetHome() == leftBehind && task.GetEnding() == nil {
			notes = append(notes, fmt.Sprintf("%s %q waits, as %s", spec.GetKind(), spec.GetName(), whileLeftBehind))
		}
		if node := spec.GetNodeId(); node != 0 && !all.hasData(node) {
			notes = append(notes, fmt.Sprintf("%s %q is pinned to node %d, which this cluster lacks: update it to run it elsewhere", spec.GetKind(), spec.GetName(), node))
		}
	}
	return notes
}
