package policy

import (
	"strings"

	"github.com/leatstream/leat/sc/store"
)

// sweepSize is how many commits or consumers one step of a sweep deletes. Even with the
// longest names they fit in a raft entry.
const sweepSize = 512

// Orphans names the deleted topics that a change leaves with consumers, and the consumers
// of deleted tasks. No call can reach those. Unless a task has changed, it costs as much as
// the change, however many consumers there are.
func Orphans(change store.Change) (orphans []string) {
	if TasksChanged(change) {
		return orphansAmong(change.View, consumers.Names(change.View, "", -1))
	}
	for _, key := range change.Keys {
		if key.Kind == string(topicNames) {
			orphans = append(orphans, orphansAmong(change.View, consumers.Names(change.View, key.Name, 1))...)
		}
	}
	return orphans
}

func orphansAmong(view store.View, keys []string) (orphans []string) {
	last := ""
	for _, key := range keys {
		id, name, _ := strings.Cut(key, "/")
		if isAbandoned(view, name) {
			orphans = append(orphans, key)
		}
		if id != last {
			last = id
			if _, exists := topicNames.Get(view, id); !exists {
				orphans = append(orphans, id)
			}
		}
	}
	return orphans
}

// SweepConsumers deletes some of what an orphan has left (C3). The consumers go last,
// since they are what leads Orphans to the rest.
func SweepConsumers(txn *store.Txn, orphan string) (done bool) {
	txn.Quiet()
	names := commits.Names(txn, orphan, sweepSize)
	for _, name := range names {
		commits.Delete(txn, name)
	}
	if len(names) > 0 {
		return false
	}
	names = consumers.Names(txn, orphan, sweepSize)
	for _, name := range names {
		deleteConsumer(txn, name)
	}
	return len(names) == 0
}

func deleteConsumer(txn *store.Txn, name string) {
	starts.Delete(txn, name)
	consumers.Delete(txn, name)
}
