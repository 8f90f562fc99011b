// Package recontest draws Recon values for property tests.
package recontest

import (
	"strconv"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/agent/recon"
)

var texts = rapid.OneOf(
	rapid.SampledFrom([]string{"", "a", "b", "key", "update", "true", "null", "a b", "7", "@a", "$0", "$key", `"`, `\`, "{a:1,", "}", ")", "å", "😀", "#", "\n\x00"}),
	rapid.StringN(0, 4, -1),
)

// Values draws values of every kind but absent, with records up to depth deep. Their numbers are all float64s.
func Values(depth int) *rapid.Generator[recon.Value] {
	scalars := rapid.OneOf(
		rapid.Map(texts, recon.Text),
		rapid.Map(rapid.Int64Range(-1000, 1000), recon.Int),
		rapid.Map(rapid.Float64Range(-1e9, 1e9), number),
		rapid.Map(rapid.Bool(), recon.Bool),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 4), recon.Data),
		rapid.Just(recon.Extant()),
	)
	if depth == 0 {
		return scalars
	}
	inner := Values(depth - 1)
	items := rapid.Custom(func(t *rapid.T) recon.Item {
		item := recon.Item{Value: inner.Draw(t, "value")}
		switch rapid.IntRange(0, 3).Draw(t, "shape") {
		case 1:
			item = recon.Slot(texts.Draw(t, "name"), item.Value)
		case 2:
			item = recon.Attr(texts.Draw(t, "name"), item.Value)
		case 3:
			item.Key = inner.Draw(t, "key")
		}
		return item
	})
	records := rapid.Map(rapid.SliceOfN(items, 0, 4), func(items []recon.Item) recon.Value { return recon.Record(items...) })
	return rapid.OneOf(records, scalars)
}

func number(f float64) recon.Value {
	v, err := recon.Number(strconv.FormatFloat(f, 'g', -1, 64))
	if err != nil {
		panic(err)
	}
	return v
}
