package avro_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A sample is a random schema, a later version that can read it, and a value as tagged JSON.
type sample struct{ Writer, Reader, Value string }

func newSample(seed uint64) sample {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	s := g.shape(0, false)
	return sample{s.writer, s.reader, s.value()}
}

type shape struct {
	tag, writer, reader string
	value               func() string
}

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) name(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

func (g *generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g *generator) text(size int, limit rune) string {
	runes := make([]rune, size)
	for i := range runes {
		runes[i] = g.Int32N(limit) >> g.IntN(12)
	}
	quoted, _ := json.Marshal(string(runes))
	return string(quoted)
}

func (g *generator) float(f float64, bits int) string {
	if math.IsNaN(f) || math.IsInf(f, 0) || g.IntN(5) == 0 {
		return g.pick(`"NaN"`, `"Infinity"`, `"-Infinity"`, "0", "1.5")
	}
	return strconv.FormatFloat(f, 'g', -1, bits)
}

// shape promotes no branch of a union, which might then appear twice.
func (g *generator) shape(depth int, inUnion bool) shape {
	primitive := func(name string, value func() string, wider ...string) shape {
		if inUnion {
			wider = nil
		}
		return shape{name, strconv.Quote(name), strconv.Quote(g.pick(append(wider, name)...)), value}
	}
	choice := g.IntN(16)
	if depth == 0 {
		choice = 7 + g.IntN(9)
	} else if depth > 3 {
		choice = g.IntN(10)
	}
	switch choice {
	case 0:
		return primitive("null", func() string { return "null" })
	case 1:
		return primitive("boolean", func() string { return g.pick("true", "false") })
	case 2:
		return primitive("int", func() string { return fmt.Sprint(int32(g.Uint32()) >> g.IntN(32)) }, "long", "double")
	case 3:
		return primitive("long", func() string { return fmt.Sprint(int64(g.Uint64()) >> g.IntN(64)) }, "double")
	case 4:
		return primitive("float", func() string { return g.float(float64(math.Float32frombits(g.Uint32())), 32) }, "double")
	case 5:
		return primitive("double", func() string { return g.float(math.Float64frombits(g.Uint64()), 64) })
	case 6:
		return primitive("bytes", func() string { return g.text(g.IntN(6), 256) })
	case 7:
		return primitive("string", func() string { return g.text(g.IntN(12), 0x20000) }, "bytes")
	case 8:
		name, size := g.name("x.F"), 1+g.IntN(4)
		text := fmt.Sprintf(`{"type":"fixed","name":%q,"size":%d}`, name, size)
		return shape{name, text, text, func() string { return g.text(size, 256) }}
	case 9:
		name := g.name("y.E")
		start := fmt.Sprintf(`{"type":"enum","name":%q,"symbols":`, name)
		return shape{name, start + `["A","B","C"]}`, start + g.pick(`["C","D","B","A"]}`, `["Z","B"],"default":"Z"}`), func() string { return g.pick(`"A"`, `"B"`, `"C"`) }}
	case 10:
		s := g.shape(depth+1, false)
		return shape{"array", array(s.writer), array(s.reader), func() string { return "[" + g.list(s.value) + "]" }}
	case 11:
		s := g.shape(depth+1, false)
		entry := func() string { return strconv.Quote(g.name(g.pick("z", "é", " "))) + ":" + s.value() }
		return shape{"map", mapOf(s.writer), mapOf(s.reader), func() string { return "{" + g.list(entry) + "}" }}
	case 12, 13:
		if !inUnion {
			return g.union(depth)
		}
	}
	return g.record(depth)
}

func (g *generator) list(item func() string) string {
	items := make([]string, g.IntN(4))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

func (g *generator) shuffled(list []string) []string {
	g.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func (g *generator) union(depth int) shape {
	var branches []shape
	var writers, readers []string
	taken := map[string]bool{}
	for range 1 + g.IntN(4) {
		if s := g.shape(depth+1, true); !taken[s.tag] {
			taken[s.tag] = true
			branches, writers, readers = append(branches, s), append(writers, s.writer), append(readers, s.reader)
		}
	}
	return shape{"", "[" + strings.Join(writers, ",") + "]", "[" + strings.Join(g.shuffled(readers), ",") + "]", func() string {
		if s := branches[g.IntN(len(branches))]; s.tag != "null" {
			return fmt.Sprintf("{%q:%s}", s.tag, s.value())
		}
		return "null"
	}}
}

func (g *generator) record(depth int) shape {
	name := g.name(g.pick("x.R", "x.y.R"))
	var writers, readers []string
	var members []func() string
	for range g.IntN(6) {
		field, s := g.name("f"), g.shape(depth+1, false)
		writers = append(writers, field+" "+s.writer)
		members = append(members, func() string { return strconv.Quote(field) + ":" + s.value() })
		switch g.IntN(6) {
		case 0:
			readers = append(readers, g.name("added")+" "+g.pick(`"long","default":7`, `["null","int"],"default":null`, array(`"string"`)+`,"default":["é"]`))
		case 1:
			readers = append(readers, fmt.Sprintf(`%s %s,"aliases":[%q]`, g.name("renamed"), s.reader, field))
		default:
			readers = append(readers, field+" "+s.reader)
		}
	}
	value := func() string {
		var list []string
		for _, member := range members {
			list = append(list, member())
		}
		return "{" + strings.Join(list, ",") + "}"
	}
	if g.IntN(4) == 0 {
		next := fmt.Sprintf(`next ["null",%q]`, name)
		writers, readers = append(writers, next), append(readers, next)
		members = append(members, func() string {
			if g.IntN(2) == 0 {
				return `"next":null`
			}
			return fmt.Sprintf(`"next":{%q:%s}`, name, value())
		})
	}
	if g.IntN(2) == 0 {
		g.shuffled(readers)
	}
	return shape{name, record(name, writers...), record(name, readers...), value}
}
