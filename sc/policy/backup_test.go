package policy_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func TestEveryKindIsBackedUpOrLeftOutOnPurpose(t *testing.T) {
	files, err := os.ReadDir(".")
	must(t, err)
	var declared []string
	for _, file := range files {
		if name := file.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			source, err := os.ReadFile(name)
			must(t, err)
			for _, match := range regexp.MustCompile(`store\.Kind\[.*\] += "(.*?)"`).FindAllSubmatch(source, -1) {
				declared = append(declared, string(match[1]))
			}
		}
	}
	held, omitted := policy.BackupKinds()
	equal(t, slices.Sorted(slices.Values(slices.Concat(held, omitted))), slices.Sorted(slices.Values(declared)))
}

func (w *world) beginRestore(kinds ...string) (filled bool, err error) {
	err = w.do(func(txn *store.Txn) (err error) {
		filled, err = policy.BeginRestore(txn, &leatv1.BeginRestoreRequest{BackupId: "b", Kinds: kinds, LeaderEpoch: 50})
		return err
	})
	return filled, err
}

func TestManyTopicsAreRestoredInStepsThatFitAndCanBeInterrupted(t *testing.T) {
	from, to := newWorld(t, 3), newWorld(t, 3)
	from.createTopic("wide", policy.MaxPartitions, 3)
	for i := range 300 {
		from.createTopic(fmt.Sprintf("%0249d", i), 1, 3)
	}
	exported, err := policy.ExportMetadata(from.View(), new(leatv1.ExportMetadataRequest))
	must(t, err)

	_, err = to.beginRestore("hologram")
	wantRefusal(t, err, wire.Invalid, `kind "hologram"`)
	_, err = to.beginRestore("topic")
	must(t, err)
	for rest := exported.GetResources(); len(rest) > 0; {
		must(t, to.do(func(txn *store.Txn) (err error) {
			rest, err = policy.RestoreResources(txn, "b", rest, nil)
			return err
		}))
	}
	finish := func(from string) (next string) {
		must(t, to.do(func(txn *store.Txn) (err error) {
			next, err = policy.FinishRestore(txn, "b", from)
			return err
		}))
		return next
	}
	finish("")
	filled, err := to.beginRestore()
	must(t, err)
	equal(t, filled && policy.Restoring(to.View()), true)
	for next := finish(""); next != ""; {
		next = finish(next)
	}
	equal(t, finish(""), "") // as after a lost reply

	equal(t, policy.Restoring(to.View()), false)
	equal(t, slices.ContainsFunc(policy.Topics(to.View()), (*leatv1.Topic).GetRestoring), false)
	equal(t, to.count("partition"), from.count("partition"))
	equal(t, to.partitions("wide")[9999].GetLeaderEpoch(), 51)
}

func TestARestoreWaitsUntilDeletedTopicsAreGone(t *testing.T) {
	w := newWorld(t, 1)
	w.createTopic("t", 1, 1)
	must(t, w.deleteTopic("", "t"))
	_, err := w.beginRestore()
	wantRefusal(t, err, wire.Unavailable, "yet to remove its deleted topics")
}

// The gateway lets such calls through until the beginning of the restore is committed.
func TestARestoreKeepsOutWhatWasUnderWayAsItBegan(t *testing.T) {
	w := newWorld(t, 1)
	req := &leatv1.RegisterSchemaRequest{Subject: "s", Schema: &leatv1.Schema{Text: `"int"`}}
	registration := policy.NewRegistration(t.Context(), w.View(), req)
	_, err := w.beginRestore()
	must(t, err)
	_, err = policy.RegisterSchema(w.View().Begin(), registration)
	wantRefusal(t, err, wire.Unavailable, "being restored")
	_, err = w.create(&leatv1.CreateTopicRequest{Name: "t"})
	wantRefusal(t, err, wire.Unavailable, "being restored")
}
