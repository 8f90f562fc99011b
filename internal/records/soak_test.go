//go:build soak && cgo

package records_test

import (
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestSoakATotalGoesOnAcrossCallsAndNodes(t *testing.T) {
	sum := wasmtest.Sum(t)
	s := newSite(t, 3)
	s.Must(s.admin.CreateModule(s.Ctx, "sum", sum))
	s.send(numbered(1, 4)...)
	s.send(numbered(5, 7)...)
	total := []*leatv1.Transform{{Uses: "sum", Initial: []byte("100")}}
	for name, chain := range map[string][]*leatv1.Transform{"last": total, "first": append(total, keeping(".")...)} {
		for _, consumer := range []string{"", name} {
			values := s.mustFetchAll(&leatv1.ReadRequest{Topic: topic, Consumer: consumer, Transforms: chain, MaxRecords: 3})
			same(t, values, "101", "103", "106", "110", "115", "121", "128")
		}
	}
}
