package builtin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/batch"
)

// A shape makes one record of size n, and the parameters that go with it.
type shape struct {
	module, name string
	small        int
	make         func(n int) (params, string)
}

// BenchmarkGrowth runs each built-in on a record, and on one that is ten times as long,
// wide or deep. Their bytes a second should be alike.
func BenchmarkGrowth(b *testing.B) {
	for _, s := range shapes(b) {
		for _, n := range []int{s.small, 10 * s.small} {
			b.Run(fmt.Sprint(s.module, "/", s.name, "/", n), func(b *testing.B) {
				p, value := s.make(n)
				chain, err := open(b, s.module, p)
				if err != nil {
					b.Fatal(err)
				}
				in := []batch.Record{{Value: []byte(value)}}
				b.SetBytes(int64(len(value)))
				b.ReportAllocs()
				for b.Loop() {
					if result, err := chain.Apply(b.Context(), in); err != nil || result.Failure != nil {
						b.Fatal(err, result.Failure)
					}
				}
			})
		}
	}
}

// numbered joins n copies of format, each given a number of its own, out of order.
func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, 100_000+i*7919%n)
	}
	return strings.Join(parts, separator)
}

func nested(n int, opening, core, closing string) string {
	return strings.Repeat(opening, n) + core + strings.Repeat(closing, n)
}

func shapes(b *testing.B) (all []shape) {
	add := func(module, name string, small int, p params, value func(n int) string) {
		all = append(all, shape{module, name, small, func(n int) (params, string) { return p, value(n) }})
	}
	long := func(n int) string { return `{"a":"` + strings.Repeat(`a café, \"b\" `, n) + `"}` }
	keys := func(n int) string { return "{" + numbered(n, `"k%d":%[1]d`, ",") + "}" }
	elements := func(n int) string { return "[" + numbered(n, `{"id":%d,"a":null}`, ",") + "]" }
	deep := func(n int) string { return nested(n, `{"b":1,"a":`, "null", "}") }

	for name, spec := range map[string]string{
		"shift":  `{"operation":"shift","spec":{"*":["o.&","l[]"]}}`,
		"sort":   `{"operation":"sort"}`,
		"remove": `{"operation":"remove","spec":{"*1":""}},{"operation":"default","spec":{"*":0}},{"operation":"cardinality","spec":{"*":"MANY"}}`,
		"modify": `{"operation":"shift","spec":{"*":"l[]"}},{"operation":"modify-overwrite-beta","spec":{"d":"=squashDuplicates(@(1,l))",` +
			`"s":"=split('[,]',@(1,l))","t":"=toString(@(1,l))","l":"=recursivelySquashNulls"}}`,
		"sort-list": `{"operation":"shift","spec":{"*":"l[]"}},{"operation":"modify-overwrite-beta","spec":{"l":"=sort"}}`,
	} {
		p := params{"spec": "[" + spec + "]"}
		add("jolt", name+"/long", 1000, p, long)
		add("jolt", name+"/keys", 500, p, keys)
		add("jolt", name+"/elements", 200, p, elements)
		add("jolt", name+"/deep", 90, p, deep)
	}
	for name, pattern := range map[string]string{"literal": `café!`, "near-misses": `a\w* c.*!`, "no-clue": `\w{3}\s\d`} {
		add("regex-filter", name, 1000, params{"regex": pattern}, long)
	}
	for name, value := range map[string]func(int) string{"long": long, "keys": keys, "elements": elements, "deep": deep} {
		add("json-sql", name, 90, oneColumn("$", `"type":"json"`), value)
		add("array-map-json", name, 90, nil, func(n int) string { return "[" + value(n) + "]" })
	}
	add("array-map-json", "results", 200, nil, elements)

	items := func(n int) string {
		return `<?xml version="1.0" encoding="utf-8"?><r>` + numbered(n, `<i id="%d"><name>Mill Lane</name><bikes>7</bikes></i>`, "\n  ") + "</r>"
	}
	add("xml-to-json", "long", 1000, nil, func(n int) string { return "<r>" + strings.Repeat("caf&#233; &amp; <!---->", n) + "</r>" })
	add("xml-to-json", "attributes", 500, nil, func(n int) string { return "<r " + numbered(n, `a%d="x"`, " ") + "/>" })
	add("xml-to-json", "names", 500, nil, func(n int) string { return "<r>" + numbered(n, `<a%d/>`, "") + "</r>" })
	add("xml-to-json", "elements", 1, nil, items)
	add("xml-to-json", "split", 100, params{"split": "i"}, items)
	add("xml-to-json", "deep", 39, nil, func(n int) string { return nested(n, `<a b="1">x`, "", "</a>") })

	// Each Avro shape is both written and read.
	avro := func(name string, small int, schema, value func(n int) string) {
		encode := func(n int) (params, string) { return params{"writer-schema": schema(n), "framing": "bare"}, value(n) }
		all = append(all, shape{"avro-encode", name, small, encode}, shape{"avro-decode", name, small, func(n int) (params, string) {
			p, json := encode(n)
			return p, run(b, "avro-encode", p, json)[0]
		}})
	}
	fixed := func(schema string) func(int) string { return func(int) string { return schema } }
	avro("long", 1000, fixed(`{"type":"map","values":"string"}`), long)
	avro("keys", 500, fixed(`{"type":"map","values":["null","int","long"]}`), keys)
	avro("elements", 200, fixed(`{"type":"array","items":{"type":"map","values":["null","int"]}}`), elements)
	avro("fields", 500, func(n int) string {
		return `{"type":"record","name":"R","fields":[{"name":"z","type":"null"},` + numbered(n, `{"name":"k%d","type":"int"}`, ",") + "]}"
	}, keys)
	// Only the last field tells A from B, so each level is first tried as the wrong one.
	avro("deep", 40, fixed(`{"type":"record","name":"A","fields":[{"name":"a","type":["null","A",{"type":"record","name":"B",`+
		`"fields":[{"name":"a","type":["null","A","B"]},{"name":"b","type":"int"}]}]},{"name":"b","type":"null"}]}`),
		func(n int) string { return `{"a":` + deep(n) + "}" })
	return all
}
