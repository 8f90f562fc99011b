package recon_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/recon/recontest"
)

// itemByItem is key order as it is defined.
func itemByItem(a, b recon.Value) int {
	if a.Kind() != recon.KindRecord || b.Kind() != recon.KindRecord {
		return recon.Compare(a, b)
	}
	attrFirst := map[bool]int{true: -1}
	return slices.CompareFunc(a.Items(), b.Items(), func(a, b recon.Item) int {
		return cmp.Or(cmp.Compare(attrFirst[a.IsAttr], attrFirst[b.IsAttr]), itemByItem(a.Key, b.Key), itemByItem(a.Value, b.Value))
	})
}

func TestRecordsAreInTheOrderOfTheirItems(t *testing.T) {
	near := parse(t, `{"",a,"a\u0000","a\u0000\u0000","a\u0001",%AA==,%AAA=,-10,-1.5,-1,-0.5,0,1,1.5,10,true,false,{},{,},{1}}`).Items()
	rapid.Check(t, func(t *rapid.T) {
		var records []recon.Value
		for _, v := range rapid.SliceOfN(recontest.Values(2), 3, 3).Draw(t, "values") {
			records = append(records, recon.Record(recon.Item{Value: v}), recon.Record(rapid.SampledFrom(near).Draw(t, "first"), recon.Item{Value: v}))
		}
		for _, item := range near {
			records = append(records, recon.Record(item))
		}
		for _, a := range records {
			for _, b := range records {
				if got := a.Key().Compare(b.Key()); got != itemByItem(a, b) {
					t.Fatalf("%s and %s compare as %d", a, b, got)
				}
			}
		}
	})
}
