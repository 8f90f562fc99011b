package jsontree_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/jsontree"
)

func parse(t testing.TB, arena *jsontree.Arena, doc string) *jsontree.Node {
	t.Helper()
	root, err := arena.Parse([]byte(doc))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func write(t testing.TB, n *jsontree.Node) string {
	t.Helper()
	out, err := jsontree.Append(nil, n, math.MaxInt)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

var roundTrips = map[string]string{
	"\ufeff {\r\n\t\"b\" : [ 1 , true , null ] , \"a\" : { } }\n": `{"b":[1,true,null],"a":{}}`,
	`[123456789012345678901234567890,-0,1.10,1E+400,0.1e-7]`:      `[123456789012345678901234567890,-0,1.10,1E+400,0.1e-7]`,
	`"a long text, é, \u00e9\/\n\u0001\ud83d\ude00\"\\"`:          `"a long text, é, é/\n\u0001😀\"\\"`,
	`{"\ud83d":"\ude00\ud83d\n"}`:                                 `{"\ud83d":"\ude00\ud83d\n"}`,
	`{"a":1,"":2,"\u0061":3}`:                                     `{"a":3,"":2}`,
}

func TestRoundTrip(t *testing.T) {
	for doc, want := range roundTrips {
		if got := write(t, parse(t, new(jsontree.Arena), doc)); got != want {
			t.Errorf("%s became %s, want %s", doc, got, want)
		}
	}
}

var mistakes = map[string]string{
	``:               "a value at line 1, column 1, but found the end",
	"{\n\"é\":1,}":   "a key in double quotes at line 2, column 7, but found '}'",
	`[1,]`:           "a value at line 1, column 4",
	`[01]`:           "a comma or ] at line 1, column 3",
	`{"a" 1}`:        "a colon",
	`1.e3`:           "a digit",
	`nul`:            "a value",
	`{} {}`:          "nothing more",
	"1\x00":          "nothing more",
	"\"a\tb\"":       "a closing quote",
	`"\u12g4"`:       "an escape",
	`"\`:             "an escape",
	"\"caf\xe9 au\"": "UTF-8 at line 1, column 5, but found the byte 0xe9",
}

func TestMistakesSayWhere(t *testing.T) {
	for doc, want := range mistakes {
		if _, err := new(jsontree.Arena).Parse([]byte(doc)); err == nil || !strings.Contains(err.Error(), "expected "+want) {
			t.Errorf("%q: %v, want %q", doc, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	var arena jsontree.Arena
	deepest := strings.Repeat("[", jsontree.MaxDepth) + strings.Repeat("]", jsontree.MaxDepth)
	if _, err := arena.Parse([]byte("[" + deepest + "]")); !errors.Is(err, jsontree.ErrTooDeep) {
		t.Errorf("Parse: %v", err)
	}
	root := parse(t, &arena, deepest)
	if write(t, root) != deepest {
		t.Error("the deepest tree changed")
	}
	if out, err := jsontree.Append([]byte("x"), root, len(deepest)-1); string(out) != "x" || !errors.Is(err, jsontree.ErrTooLong) {
		t.Errorf("Append: %q, %v", out, err)
	}
	deeper := arena.Array()
	arena.Push(deeper, root)
	if _, err := jsontree.Append(nil, deeper, math.MaxInt); !errors.Is(err, jsontree.ErrTooDeep) {
		t.Errorf("Append: %v", err)
	}
	if _, err := arena.Clone(deeper); !errors.Is(err, jsontree.ErrTooDeep) {
		t.Errorf("Clone: %v", err)
	}
}

func TestEditsKeepKeysFindable(t *testing.T) {
	for _, size := range []int{4, 32, 34, 1000} {
		var arena jsontree.Arena
		built := arena.Object()
		for i := range size {
			arena.Set(built, strconv.Itoa(i), arena.Number(strconv.Itoa(i)))
		}
		before := write(t, built)
		edited, err := arena.Clone(parse(t, &arena, `{"0":"replaced",`+before[1:]))
		if err != nil || write(t, edited) != before {
			t.Fatalf("%d keys: the clone differs: %v", size, err)
		}
		for i := 1; i < size; i += 2 {
			*arena.Slot(edited, strconv.Itoa(i)) = nil
		}
		arena.Prune(edited)
		arena.Sort(edited, func(x, y jsontree.Member) int { return strings.Compare(y.Key, x.Key) })
		for i := range size {
			key := strconv.Itoa(i)
			if built.Get(key).Text() != key || (edited.Get(key).Text() == key) != (i%2 == 0) {
				t.Fatalf("%d keys: %s is %q and %q", size, key, built.Get(key).Text(), edited.Get(key).Text())
			}
		}
	}
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, docs := range []map[string]string{roundTrips, mistakes} {
		for doc := range docs {
			f.Add([]byte(doc))
		}
	}
	decode := func(doc []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(doc))
		decoder.UseNumber()
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		return value
	}
	var arena jsontree.Arena
	f.Fuzz(func(t *testing.T, doc []byte) {
		arena.Reset()
		root, err := arena.Parse(doc)
		doc = bytes.TrimPrefix(doc, []byte("\ufeff"))
		if valid := json.Valid(doc) && utf8.Valid(doc); valid != (err == nil) && !errors.Is(err, jsontree.ErrTooDeep) {
			t.Fatalf("valid is %v, but Parse says %v", valid, err)
		}
		if err == nil && !reflect.DeepEqual(decode(doc), decode([]byte(write(t, root)))) {
			t.Fatalf("it became %s", write(t, root))
		}
	})
}

func BenchmarkParse(b *testing.B) {
	item := `{"id":184467,"name":"Ada Lovelace","email":"ada@example.com","active":true,"score":91.5,"note":"wrote the first program"}`
	for _, doc := range []string{item, "[" + strings.Repeat(item+",", 41) + item + "]"} {
		b.Run(fmt.Sprint(len(doc)), func(b *testing.B) {
			var arena jsontree.Arena
			data := []byte(doc)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				arena.Reset()
				if _, err := arena.Parse(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
