package feed_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
)

// mappings has, for each record, the write or else "!" and a part of the refusal.
var mappings = []struct {
	pattern, lane string
	records       map[string]string
}{
	{"/u/:id", "{type: value, feed: {topic: in}}", map[string]string{
		`a={"n":1.50,"t":[1,2]}`: `/u/a l={n:1.5,t:{1,2}}`,
		"a=\ufeff 7\r\n":         `/u/a l=7`,
		`a/b c=on duty`:          `/u/a%2Fb%20c l="on duty"`,
		`a=007`:                  `/u/a l="007"`,
		`a=`:                     `/u/a l=""`,
		`a=null`:                 `/u/a l`,
		`a`:                      `/u/a l`,
		`a={"n":`:                `!not JSON`,
		"a=\xff":                 `!not JSON`,
		`=1`:                     `!no key to pick the agent`,

		strings.Repeat("a", spec.MaxURIBytes) + "=1":               `!node URI would have`,
		"a=" + strings.Repeat("[", 200) + strings.Repeat("]", 200): `!nested more than`,
	}},
	{"/u/:id", "{type: value, feed: {topic: in, id: at.0, value: stock.bikes}}", map[string]string{
		`k={"at":["s1"],"stock":{"bikes":3}}`: `/u/s1 l=3`,
		`={"at":[12],"stock":{"bikes":"3"}}`:  `/u/12 l="3"`,
		`={"at":["s1"],"stock":{}}`:           `!no "stock.bikes" for the value`,
		`={"at":[""],"stock":{"bikes":3}}`:    `!no value for the :id`,
		`={"at":[null]}`:                      `!its "at.0" is null`,
		`={}`:                                 `!no "at.0" for the id`,
		`s1=text`:                             `!not JSON`,
		`s1`:                                  `!tombstone`,
	}},
	{"/u", "{type: map, feed: {topic: in}}", map[string]string{
		`7=1`:      `/u l "7"=1`,
		`a b=null`: `/u l "a b"=`,
		`a`:        `/u l a`,
		`=1`:       `!no key to pick the entry`,
		"\xff=1":   `!not UTF-8`,
	}},
	{"/u/:city/:id", "{type: map, feed: {topic: in, id: {id: s, city: c}, key: k, value: v}}", map[string]string{
		`={"c":"x","s":"y","k":7.0,"v":true}`: `/u/x/y l 7=true`,
		`={"c":"x","s":"y","k":{},"v":1}`:     `!its "k" is an object`,
	}},
}

func parse(t testing.TB, pattern, lane string) spec.Type {
	parsed, err := deploy.Parse(typeText(pattern, lane))
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestARecordBecomesAWriteOrIsRefusedWithItsCause(t *testing.T) {
	for _, m := range mappings {
		toWrite := feed.MapperOf(parse(t, m.pattern, m.lane))
		for text, want := range m.records {
			write, err := toWrite(new(record(text)))
			if part, refused := strings.CutPrefix(want, "!"); refused && (err == nil || !strings.Contains(err.Error(), part)) ||
				!refused && (err != nil || show(write.Record()) != want) {
				t.Errorf("%s: %.60q gave %q, %v; want %s", m.lane, text, show(write.Record()), err, want)
			}
		}
	}
}

func FuzzTheFoldTakesWhateverAFeedWrites(f *testing.F) {
	var types []spec.Type
	for i, m := range mappings {
		types = append(types, parse(f, m.pattern, m.lane))
		for text := range m.records {
			f.Add(uint8(i), text)
		}
	}
	f.Fuzz(func(t *testing.T, i uint8, text string) {
		of := types[int(i)%len(types)]
		write, err := feed.MapperOf(of)(new(record(text)))
		if err != nil {
			return
		}
		store := new(state.Store)
		if err := store.Define(of); err != nil {
			t.Fatal(err)
		}
		if store.Apply(of.Name, []client.Record{write.Record()}) > 0 {
			t.Fatalf("the fold skipped %q", show(write.Record()))
		}
	})
}
