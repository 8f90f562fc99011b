package policy_test

import (
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const now = 1234

// A reader is one consumer of a topic. Its members' labels are their IDs.
type reader struct {
	*world
	ref *leatv1.ConsumerRef
}

func newReader(t tester, partitions int32) reader {
	w := newWorld(t, 1)
	return w.reader("c", w.createTopic("t", partitions, 1))
}

func (w *world) reader(name string, topic *leatv1.Topic) reader {
	return reader{w, &leatv1.ConsumerRef{Name: name, Topic: topic.GetName(), TopicId: topic.GetId()}}
}

// batch commits whatever a ledger has written, also after a refusal.
func (w *world) batch(decide func(*policy.Ledger) error) error {
	w.t.Helper()
	txn := w.View().Begin()
	ledger := policy.NewLedger(txn, now)
	err := decide(ledger)
	ledger.Close()
	must(w.t, w.Commit(txn))
	return err
}

type joining = leatv1.JoinConsumerRequest

func (r reader) joining(id string, req *joining) *joining {
	req.Consumer, req.MemberId, req.Label = r.ref, id, id
	return req
}

func (r reader) enter(id string, req *joining) error {
	return r.batch(func(l *policy.Ledger) error { return l.Join(r.joining(id, req)) })
}

func (r reader) exit(id string) {
	must(r.t, r.batch(func(l *policy.Ledger) error { return l.Leave(r.ref, id) }))
}

func (r reader) grants(id string) []*leatv1.Grant {
	r.t.Helper()
	share, err := policy.Share(r.View(), r.ref, id)
	must(r.t, err)
	return share.GetGrants()
}

func at(grant *leatv1.Grant, offset int64) *leatv1.PositionCommit {
	return &leatv1.PositionCommit{
		Partition: grant.GetPartition(), Generation: grant.GetGeneration(), Position: &leatv1.Position{Offset: offset}, Release: grant.GetRevoked(),
	}
}

func (r reader) committing(id string, sequence uint64, commits ...*leatv1.PositionCommit) *leatv1.CommitPositionsRequest {
	return &leatv1.CommitPositionsRequest{Consumer: r.ref, MemberId: id, Sequence: sequence, Commits: commits}
}

func (r reader) tryCommit(id string, sequence uint64, commits ...*leatv1.PositionCommit) (lost []int32, err error) {
	err = r.batch(func(l *policy.Ledger) (err error) {
		lost, err = l.Commit(r.committing(id, sequence, commits...))
		return err
	})
	return lost, err
}

func (r reader) commit(id string, sequence uint64, commits ...*leatv1.PositionCommit) (lost []int32) {
	r.t.Helper()
	lost, err := r.tryCommit(id, sequence, commits...)
	must(r.t, err)
	return lost
}

func (r reader) positions(indexes ...int32) ([]*leatv1.StoredPosition, error) {
	return policy.Positions(r.View(), &leatv1.DescribePositionsRequest{Consumer: r.ref, Partitions: indexes})
}

// offsets returns the listed offsets by partition, with -1 for the oldest record.
func (r reader) offsets() map[int32]int64 {
	r.t.Helper()
	list, err := policy.Consumers(r.View(), &leatv1.ListConsumersRequest{Name: r.ref.GetName(), Topic: r.ref.GetTopic()}, everything)
	must(r.t, err)
	offsets := map[int32]int64{}
	for _, status := range list.GetConsumers() {
		for _, p := range status.GetPositions() {
			if offsets[p.GetPartition()] = p.GetPosition().GetOffset(); p.GetOldest() {
				offsets[p.GetPartition()] = -1
			}
		}
	}
	return offsets
}

func everything(string) bool { return true }

func (r reader) reset(requestID string, offsets map[int32]int64) error {
	req := &leatv1.ResetConsumerRequest{RequestId: requestID, Consumer: r.ref, Offsets: offsets}
	return r.do(func(txn *store.Txn) error { return policy.ResetConsumer(txn, req, now) })
}

func (r reader) forget(indexes ...int32) error {
	req := &leatv1.DeleteConsumerRequest{Consumer: r.ref, Partitions: indexes}
	return r.do(func(txn *store.Txn) error { return policy.DeleteConsumer(txn, req) })
}

func (r reader) grow(count int32) {
	must(r.t, r.do(func(txn *store.Txn) error {
		_, err := policy.AddPartitions(txn, &leatv1.AddPartitionsRequest{Name: r.ref.GetTopic(), Count: count})
		return err
	}))
	must(r.t, r.batch(func(l *policy.Ledger) error { return l.Reassign(r.ref) }))
}

func (w *world) sweepConsumers() {
	for _, orphan := range policy.Orphans(store.Change{View: w.View(), Resync: true}) {
		for done := false; !done; {
			txn := w.View().Begin()
			done = policy.SweepConsumers(txn, orphan)
			must(w.t, w.Commit(txn))
		}
	}
}
