package policy

import (
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// A Ledger makes the changes of many members in one quiet transaction. Each change sees
// those before it, and one that is refused leaves no trace.
type Ledger struct {
	txn      *store.Txn
	nowMS    int64
	accounts map[string]*account     // by consumerName
	commits  map[string]*scv1.Commit // those to be written, by commitName
	counts   map[uint64]int          // of each topic's consumers
}

// An account is a consumer as a transaction has it so far.
type account struct {
	*scv1.Consumer // nil if there is none
	ref            *leatv1.ConsumerRef
	key            string
	partitions     int32
	starts         *scv1.Starts // nil until it is read
	// What is to be written.
	membersChanged, startsChanged bool
}

// NewLedger begins changes that are made at a time in Unix milliseconds.
func NewLedger(txn *store.Txn, nowMS int64) *Ledger {
	txn.Quiet()
	return &Ledger{txn, nowMS, map[string]*account{}, map[string]*scv1.Commit{}, map[uint64]int{}}
}

func (l *Ledger) open(ref *leatv1.ConsumerRef) (*account, error) {
	key := consumerName(ref.GetTopicId(), ref.GetName())
	// The caller's rights were checked for the topic that it named.
	if a := l.accounts[key]; a != nil && a.ref.GetTopic() == ref.GetTopic() {
		return a, nil
	}
	a, err := readAccount(l.txn, ref)
	if err == nil {
		l.accounts[key] = a
	}
	return a, err
}

// Close shares out the partitions, writes everything, and returns the consumers whose
// members or grants have changed.
func (l *Ledger) Close() (changed []*leatv1.ConsumerRef) {
	for _, key := range slices.Sorted(maps.Keys(l.accounts)) {
		a := l.accounts[key]
		if a.membersChanged {
			a.assign()
			a.Generation++
			consumers.Put(l.txn, key, a.Consumer)
			changed = append(changed, a.ref)
		}
		if a.startsChanged {
			a.starts.StoredMs = l.nowMS
			starts.Put(l.txn, key, a.starts)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.commits)) {
		commits.Put(l.txn, name, l.commits[name])
	}
	return changed
}

func readAccount(r store.Reader, ref *leatv1.ConsumerRef) (*account, error) {
	if err := checkConsumerName(ref.GetName()); err != nil {
		return nil, err
	}
	count, err := PartitionCount(r, ref)
	if err != nil {
		return nil, err
	}
	a := &account{ref: ref, key: consumerName(ref.GetTopicId(), ref.GetName()), partitions: count}
	a.Consumer, _ = consumers.Get(r, a.key)
	return a, nil
}

// PartitionCount returns how many partitions a consumer's topic has. A namesake of a
// deleted topic does not count as that topic (C3).
func PartitionCount(r store.Reader, ref *leatv1.ConsumerRef) (int32, error) {
	topic, err := topicByName(r, ref.GetTopic())
	if err == nil && topic.GetId() != ref.GetTopicId() {
		err = wire.TopicNotFound.Errorf("topic %q has been deleted, and the one that now has its name is another", ref.GetTopic())
	}
	if err == nil && isAbandoned(r, ref.GetName()) {
		err = wire.ConsumerFenced.Errorf("consumer %q has been deleted with its task", ref.GetName())
	}
	return topic.GetConfig().GetPartitions(), err
}

func (a *account) checkExists() error {
	if a.Consumer == nil {
		return wire.ConsumerNotFound.Errorf("consumer %q has no position in topic %q", a.ref.GetName(), a.ref.GetTopic())
	}
	return nil
}

func (a *account) checkPartitions(indexes ...int32) error {
	for _, index := range indexes {
		if index < 0 || index >= a.partitions {
			return noSuchPartition(a.ref.GetTopic(), index, a.partitions)
		}
	}
	return nil
}

func (a *account) allPartitions() []int32 {
	all := make([]int32, a.partitions)
	for index := range a.partitions {
		all[index] = index
	}
	return all
}
