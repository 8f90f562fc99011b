package warp_test

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/recon/recontest"
	"github.com/leatstream/leat/internal/agent/warp"
)

const command = `@command(node:"/a",lane:b)`

// messages gives what each is printed as, if that is something else.
var messages = map[string]string{
	`@link(node:"/unit/0",lane:shoppingCart)`:           "",
	"@sync( lane : 'b' , prio:0.5,node:\"/a\",x:{1})\n": `@sync(node:"/a",lane:b)`,
	"@sync(node:a\r\nlane:b\r\n)\r\n":                   `@sync(node:a,lane:b)`,
	`@link(node:a;lane:b)`:                              `@link(node:a,lane:b)`,
	`@link("/a",b,rate:1)`:                              `@link(node:"/a",lane:b)`,
	`@link(/a;v=1, 7)`:                                  `@link(node:"/a;v=1",lane:"7")`,
	`@unlink(node: /a/%41:1 ,lane:x/y)`:                 `@unlink(node:"/a/%41:1",lane:"x/y")`,
	`@unlinked(node:a,lane:b)@nodeNotFound`:             "",
	`@auth{token:t}`:                                    "",
	`@auth tok`:                                         "",
	`@deauth()`:                                         "@deauth",
	`@command(node:/a,lane:b)PushOption1`:               command + "PushOption1",
	`@event(node:a,lane:b){}`:                           `@event(node:a,lane:b)`,
	`@event(node:a,lane:b)[1,2]`:                        `@event(node:a,lane:b)"1,2"`,

	command:                           "",
	command + " {1}":                  command + "1",
	command + "{{1}}":                 "",
	command + "{1,2}":                 "",
	command + "@P{a:1}":               "",
	command + "{}":                    command + "{{}}",
	command + "[1]":                   command + "{{1}}",
	command + "[a{1}]":                command + "{a,1}",
	command + ` {"a":[1,2],"b":null}`: command + "{a:{1,2},b:}",
	command + `{"a b":x}`:             command + `{{"a b":x}}`,
	command + `{{"@a":1}}`:            "",

	command + "@update(key:k) 25":         command + "@update(key:k)25",
	command + "@update(key:k)x:1,y:a":     command + "@update(key:k){x:1,y:a}",
	command + `@update(key:k){"a":[1,2]}`: command + "@update(key:k){a:{1,2}}",
	command + "@update(key:k){{1}}":       "",
	command + "@update(key:a)@Cart{n:2}":  "",
}

func TestMessages(t *testing.T) {
	for message, want := range messages {
		e, err := warp.Parse([]byte(message))
		if got := string(warp.Append(nil, e)); err != nil || got != cmp.Or(want, message) {
			t.Errorf("%q: got %s, %v", message, got, err)
		}
	}
}

func TestMalformedMessages(t *testing.T) {
	for message, want := range map[string]string{
		"":                            "must start with a tag",
		"@":                           "a name",
		"@authsecret":                 "tag is not one of WARP's",
		"@link":                       "needs a node and a lane",
		"@link(node:a)":               "needs a node and a lane",
		"@link(node:a,lane:b":         "a comma or )",
		"@link(node:\xff,lane:b)":     "UTF-8",
		command + "hello world":       "needs quotes",
		command + "1,2":               "nothing more",
		command + "{path:/a}":         "needs quotes",
		command + "1\n" + command:     "nothing more",
		command + "@update(key:":      "expected )",
		command + "[1e999]":           "400 digits",
		command + "@update(key:k)1 2": "nothing more",
	} {
		if _, err := warp.Parse(message); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %s", message, err, want)
		}
	}
}

func TestBodiesAsTyped(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "hello": "hello", `"a b"`: `"a b"`, "null": "", "[7]": "{7}", "{7}": "{7}", "a:1,b:2": "{a:1,b:2}",
		"\ufeff@update(key:k) [1,2]\r\n": "@update(key:k){1,2}", "@clear": "@clear",
	} {
		if body, err := warp.ParseBody(text); err != nil || body.String() != want {
			t.Errorf("%q: got %s, %v", text, body, err)
		}
	}
}

func TestChanges(t *testing.T) {
	k := recon.Text("k")
	for text, want := range map[string]warp.Change{
		"@update(key:k)1":             {Op: warp.Update, Key: k, Value: recon.Int(1)},
		"@update(key:)":               {Op: warp.Update, Key: recon.Extant()},
		"@remove(key:k)":              {Op: warp.Remove, Key: k},
		"@clear":                      {Op: warp.Clear},
		"@drop(3)":                    {Op: warp.Drop, N: 3},
		"@take(99999999999999999999)": {Op: warp.Take, N: math.MaxInt},

		"@update(k)1": {}, "@remove": {}, "@drop(-1)": {}, "@take(1.5)": {}, `@take("1")`: {}, "@other": {}, "1": {}, "{}": {},
	} {
		body, err := recon.Parse(text)
		got, ok := warp.ParseChange(body)
		if again, _ := warp.ParseChange(got.Body()); err != nil || ok != (want.Op != "") || !sameChange(got, want) || !sameChange(again, want) {
			t.Errorf("%s: got %+v, %t, %v", text, got, ok, err)
		}
	}
}

func sameChange(a, b warp.Change) bool {
	return a.Op == b.Op && a.N == b.N && recon.Compare(a.Key, b.Key) == 0 && same(a.Value, b.Value)
}

// same allows for an extant body's being sent as none.
func same(a, b recon.Value) bool {
	return recon.Compare(a, b) == 0 || max(a.Kind(), b.Kind()) == recon.KindExtant
}

func checkPrinting(t rapid.TB, e warp.Envelope) {
	message := warp.Append(nil, e)
	got, err := warp.Parse(message)
	if err != nil || got.Tag != e.Tag || got.Node != e.Node || got.Lane != e.Lane {
		t.Fatalf("%s comes back as %+v, %v", message, got, err)
	}
	want, isChange := warp.ParseChange(e.Body)
	if change, _ := warp.ParseChange(got.Body); !same(got.Body, e.Body) && (!isChange || !sameChange(change, want)) {
		t.Fatalf("the body %s of %s comes back as %s", e.Body, message, got.Body)
	}
}

func TestEnvelopesSurvivePrinting(t *testing.T) {
	values := recontest.Values(2)
	rapid.Check(t, func(t *rapid.T) {
		update := warp.Change{Op: warp.Update, Key: values.Draw(t, "key"), Value: values.Draw(t, "value")}
		node := rapid.StringN(1, 5, -1).Draw(t, "node")
		for _, body := range []recon.Value{update.Value, update.Body()} {
			checkPrinting(t, warp.Envelope{Tag: warp.Command, Node: node, Lane: node, Body: body})
			checkPrinting(t, warp.Envelope{Tag: warp.Event, Node: node, Lane: node, Body: body})
			checkPrinting(t, warp.Envelope{Tag: warp.Auth, Body: body})
		}
		checkEvent(t, warp.AppendUpdate(head(), update.Key.String(), update.Value.String()), update)
		checkEvent(t, warp.AppendRemove(head(), update.Key.String()), warp.Change{Op: warp.Remove, Key: update.Key})
	})
}

func head() []byte { return warp.AppendHead(nil, warp.Event, "/a", "b") }

func checkEvent(t rapid.TB, message []byte, want warp.Change) {
	e, err := warp.Parse(message)
	if got, _ := warp.ParseChange(e.Body); err != nil || !sameChange(got, want) {
		t.Fatalf("%s comes back as %+v, %v", message, got, err)
	}
}

func TestAnEventHasRoomForWhatACommandMayStore(t *testing.T) {
	text := strings.Repeat("{", recon.MaxDepth) + strings.Repeat("}", recon.MaxDepth)
	e, err := warp.Parse(command + "{" + text + "}")
	if err != nil {
		t.Fatal(err)
	}
	checkEvent(t, warp.AppendUpdate(head(), text, text), warp.Change{Op: warp.Update, Key: e.Body, Value: e.Body})
	if _, err := warp.Parse(command + "{{" + text + "}}"); !errors.Is(err, recon.ErrTooDeep) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for message := range messages {
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message string) {
		if e, err := warp.Parse(message); err == nil && e.Body.Check() == nil {
			checkPrinting(t, e)
		}
	})
}

func BenchmarkCommand(b *testing.B) {
	message := []byte(`@command(node:"/unit/1234",lane:shoppingCart)@update(key:milk){count:2,price:1.25}`)
	var text []byte
	for b.Loop() {
		e, _ := warp.Parse(message)
		change, _ := warp.ParseChange(e.Body)
		text = recon.Append(recon.Append(text[:0], change.Key), change.Value)
	}
}
