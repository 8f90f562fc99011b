package spec_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/dotpath"
)

const sample = `name: unit
node: /unit/:id
lanes:
  publish: {type: command, topic: unit-events}   # a command becomes a record
  shoppingCart: &cart {type: map}
  latest:
    type: value
    feed: {topic: readings, id: station, value: stock.bikes}
---
name: city
node: /city
lanes:
  own: *cart
  cart: {type: map, from: {node: /unit/0, lane: shoppingCart}}
  units: {type: join, from: {node: /unit/:id, lane: latest}}
  total: {type: value, from: {lane: units}, reduce: sum}
`

const withChain = `lanes:
  docks:
    <<: {type: Map}
    feed:
      topic: docks
      id: {id: station, city: place.city}
      key: dock
      on_error: dead-letter:refused
      transforms:
        - uses: jolt
          with:
            spec: [007, '1', 1.50, ~]
            text: |
              two
               lines
name: station
node: /station/:city/:id
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func path(text string) dotpath.Path { return must(dotpath.Parse(text)) }

func TestSampleIsRead(t *testing.T) {
	types := must(spec.Parse([]byte(sample)))
	unit, city := types[0], types[1]
	expect(t, []string{unit.Topic(), unit.Node.String(), city.Name}, []string{"agent.unit", "/unit/:id", "city"})
	expect(t, unit.Lanes, []spec.Lane{
		{Name: "publish", Kind: spec.Command, Topic: "unit-events"},
		{Name: "shoppingCart", Kind: spec.Map},
		{Name: "latest", Kind: spec.Value, Feed: &spec.Feed{Topic: "readings", ID: []dotpath.Path{path("station")}, Value: path("stock.bikes")}},
	})
	expect(t, city.Lanes[2:], []spec.Lane{
		{Name: "units", Kind: spec.Join, From: &spec.Source{Node: unit.Node, Lane: "latest"}},
		{Name: "total", Kind: spec.Value, From: &spec.Source{Node: city.Node, Lane: "units"}, Reduce: spec.Sum},
	})
	for _, saved := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), "---\n\n" + sample + "---\n# no more\n"} {
		expect(t, must(spec.Parse([]byte(saved))), types)
	}
}

func TestFeedIsRead(t *testing.T) {
	expect(t, *must(spec.Parse([]byte(withChain)))[0].Lane("docks").Feed, spec.Feed{
		Topic: "docks", ID: []dotpath.Path{path("place.city"), path("station")}, Key: new(path("dock")),
		OnError: chains.OnError{DeadLetter: "refused"},
		Steps:   []client.Step{{Module: "jolt", Params: map[string]string{"spec": `["007","1",1.50,null]`, "text": "two\n lines\n"}}},
	})
}

func TestBadFilesAreRefused(t *testing.T) {
	const one = "{name: a, node: /a, lanes: {v: {type: value}}}"
	many := []byte("name: a\nnode: /a\nlanes:\n")
	for i := range spec.MaxLanes + 1 {
		many = fmt.Appendf(many, "  v%d: {type: value}\n", i)
	}
	for file, want := range map[string]string{
		"# nothing\n---\n":                       "the file is empty",
		"- a":                                    "line 1: expected keys and values",
		"name: a\n\tnode: /a":                    "not valid YAML",
		"node: /a":                               `needs the key "name"`,
		"name: a":                                `needs the key "node"`,
		"{name: a, node: /a, lanes: {}}":         `needs the key "lanes"`,
		"{name: a, node: /a, lanes: [v]}":        `key "lanes" needs keys and values`,
		"name: a b":                              `line 1: name: "a b" is not a valid name`,
		"name: a\nlane: {}":                      `line 2: unknown key "lane"; did you mean "lanes"?`,
		one + "\n---\n" + one:                    `line 3: the type on line 1 is named "a" too`,
		"a: &a [*a]":                             "an anchor holds its own alias",
		"node: unit":                             "does not begin with a slash",
		"node: /unit/":                           "a slash with nothing after it",
		"node: /unit/{id}":                       "a wildcard of another kind",
		"node: /a b":                             "has a space",
		"node: /a/:1":                            `":1" is not a parameter`,
		"node: /:a/:a":                           "has :a twice",
		"node: /" + strings.Repeat("a", 1024):    "1024 bytes at most",
		string(many):                             "256 lanes at most",
		strings.Repeat(" ", spec.MaxFileBytes+1): "1 MiB at most",
		"{name: a, node: /a, lanes: {v: {type: map, feed: {topic: t, id: x}}}}":       "has no use, since /a is a single agent",
		"{name: a, node: /:a/:b, lanes: {v: {type: value, feed: {topic: t}}}}":        `as in "id: {a: PATH, b: PATH}"`,
		"{name: a, node: /:a/:b, lanes: {v: {type: value, feed: {topic: t, id: x}}}}": "a path for each parameter",
		strings.Replace(withChain, "two", strings.Repeat("x", spec.MaxTypeBytes), 1):  "64 KiB at most",
	} {
		_, err := spec.Parse([]byte(file))
		expectError(t, err, want)
	}
}

func TestBadLanesAreRefused(t *testing.T) {
	for lane, want := range map[string]string{
		"v:":                             `lanes.v: a lane needs the key "type"`,
		"v: {}":                          `line 4: lanes.v: a lane needs the key "type"`,
		"v: {type: list}":                `line 4: lanes.v.type: "list" is not one of value, map, command, join`,
		"a.b: {type: map}":               "not a valid name for a lane",
		"v: {type: map}\n  v: {}":        "already set on line",
		"v: {type: command}":             `needs the key "topic"`,
		"v: {type: map, topic: t}":       `"topic" is for command lanes`,
		"v: {type: join}":                "a join needs the lanes to join",
		"v: {type: value, reduce: sum}":  "needs a map or a join",
		"v: {type: map, reduce: sum}":    "type must be value",
		"v: {type: map, from: {}}":       `the key "lane" is needed`,
		"v: {type: value, feed: {}}":     `a feed needs the key "topic"`,
		"v: {type: command, topic: a b}": "not a topic's name",

		"v: {type: command, topic: agent.a}":                          "hold agents' state",
		"v: {type: command, topic: t, from: {lane: w}}":               "a command lane holds nothing",
		"v: {type: value, feed: {topic: t}, from: {lane: w}}":         `either "feed" or "from"`,
		"v: {type: value, feed: {topic: t, key: k}}":                  `"key" is for map lanes`,
		"v: {type: map, feed: {topic: t}}":                            "cannot pick both",
		"v: {type: value, feed: {topic: t, id: {other: x}}}":          "is not a parameter of /a/:id",
		"v: {type: value, feed: {topic: t, value: a..b}}":             "is not a path",
		"v: {type: value, feed: {topic: t, on-error: dead-letter:t}}": "its own dead letters",
		"v: {type: value, from: {node: /b/:other, lane: w}}":          "stands for many agents",
		"v: {type: join, from: {node: /b/:id, lane: w}}":              "only one agent to join",
	} {
		_, err := spec.Parse([]byte("name: a\nnode: /a/:id\nlanes:\n  " + lane))
		expectError(t, err, want)
	}
}

func FuzzEachTypesTextGivesItAgain(f *testing.F) {
	f.Add(sample)
	f.Add(withChain)
	f.Add(`{"name":"a","node":"\/a\/:id","lanes":{"1":{"type":"value","feed":{"topic":"7","transforms":[{"uses":"x","with":{"a":["\t\n\ud83d\ude00",1e3]}}]}}}}`)
	f.Fuzz(func(t *testing.T, file string) {
		types, err := spec.Parse([]byte(file))
		if err != nil {
			return
		}
		_ = spec.Check(types) // it must only end
		for _, want := range types {
			again, err := spec.Parse(want.Text)
			if err != nil || len(again) != 1 {
				t.Fatalf("%s gave %d types and %v", want.Text, len(again), err)
			}
			again[0].Text = want.Text
			expect(t, again[0], want)
		}
	})
}
