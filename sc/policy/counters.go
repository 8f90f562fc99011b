package policy

import (
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/sc/store"
)

// A counter is a stored number that only rises. Its name is part of the format on disk.
type counter string

const (
	tokensVersion      = counter(tokens)
	definitionsVersion = counter(definitions)
	specVersions       = counter(taskSpecs) // given out to tasks' specs and to secrets
	taskGenerations    = counter(tasks)
	modulesRetired     = counter(formerModules)
	receiptsIssued     = counter(receipts)
	// firstEpoch is where new partitions' leader epochs begin.
	firstEpoch counter = "first-epoch"
)

func (c counter) get(r store.Reader) uint64 {
	count, _ := counters.Get(r, string(c))
	return count.GetValue()
}

func (c counter) raiseTo(txn *store.Txn, least uint64) {
	counters.Put(txn, string(c), wrapperspb.UInt64(max(c.get(txn), least)))
}

// add returns the new count. A transaction does not read its own writes, so it adds only once.
func (c counter) add(txn *store.Txn, n uint64) uint64 {
	count := c.get(txn) + n
	counters.Put(txn, string(c), wrapperspb.UInt64(count))
	return count
}
