package policy

import (
	"strings"

	"github.com/leatstream/leat/sc/store"
)

// sweepSize is how many commits or consumers one step of a sweep deletes. Even with the
// longest names they fit in a raft entry.
const sweepSize = 512

// TopicsChanged reports whether a topic may have been created, changed or deleted.
func TopicsChanged(change store.Change) bool {
	return touches(change, string(topics))
}

// Orphans names the deleted topics that still have consumers, and the consumers of
// deleted tasks. No call can reach those.
func Orphans(view store.View) (orphans []string) {
	last := ""
	for _, key := range consumers.Names(view, "", -1) {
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
