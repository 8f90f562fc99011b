package policy_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

// A babbler makes text that does not compress.
type babbler struct{ *rand.ChaCha8 }

func newBabbler() babbler { return babbler{rand.NewChaCha8([32]byte{})} }

func (b babbler) text(length int) string {
	noise := make([]byte, length)
	_, _ = b.Read(noise)
	return base64.RawURLEncoding.EncodeToString(noise)[:length]
}

func TestAFullGroupRefusesAnotherMember(t *testing.T) {
	newReader(t, 2).fill(newBabbler(), nil)
}

func (r reader) fill(b babbler, starts map[int32]int64) {
	must(r.t, r.batch(func(l *policy.Ledger) error {
		for range policy.MaxMembers {
			must(r.t, l.Join(&joining{Consumer: r.ref, MemberId: b.text(64), Label: b.text(128), Group: true, Starts: starts}))
			starts = nil
		}
		return nil
	}))
	wantRefusal(r.t, r.enter("one more", &joining{Group: true}), wire.Invalid, "has 1000 members")
}

func TestLargeAnswersComeInPages(t *testing.T) {
	const count = 8
	r, b := newReader(t, count), newBabbler()
	must(t, r.enter("a", &joining{}))
	var indexes []int32
	for _, grant := range r.grants("a") {
		commit := at(grant, 1)
		commit.Position.Accumulators = [][]byte{make([]byte, 250<<10)}
		r.commit("a", 1, commit)
		indexes = append(indexes, grant.GetPartition())
	}
	positions, err := r.positions(indexes...)
	must(t, err)
	equal(t, len(positions), 5) // the fifth passes 1 MiB

	wide, want := r.createTopic("wide", 1000, 1), []string{"c"}
	for i := range count + 1 {
		want = append(want, fmt.Sprint("c", i))
		req := &joining{Consumer: r.reader(want[i+1], wide).ref, MemberId: "a", Label: b.text(128)}
		must(t, r.batch(func(l *policy.Ledger) error { return l.Join(req) }))
	}
	var names []string
	pages := 0
	for req := new(leatv1.ListConsumersRequest); pages == 0 || req.Page != ""; pages++ {
		page, err := policy.Consumers(r.View(), req, everything)
		must(t, err)
		for _, status := range page.GetConsumers() {
			names = append(names, status.GetConsumer().GetName())
		}
		req.Page = page.GetNextPage()
	}
	slices.Sort(names)
	equal(t, names, want)
	equal(t, pages, 2)
}
