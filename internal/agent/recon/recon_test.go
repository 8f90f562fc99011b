package recon_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/recon/recontest"
)

func parse(t rapid.TB, text string) recon.Value {
	t.Helper()
	v, err := recon.Parse(text)
	if err != nil {
		t.Fatalf("%.200q: %v", text, err)
	}
	return v
}

var documents = []struct{ text, canonical, json string }{
	{"", "", "null"},
	{"\ufeff # note\r\n\r\n a:1 \r\n b : 2 # more\r\n", "{a:1,b:2}", `{"a":1,"b":2}`},
	{"1,", "1", "1"},
	{"1;2", "{1,2}", "[1,2]"},
	{"{7}", "{7}", "[7]"},
	{"{,}", "{,}", "[null]"},
	{"{1,,2,,}", "{1,,2,,}", "[1,null,2,null]"},
	{"{a:\n1}", "{a:,1}", `{"a":null,"$1":1}`},
	{"{a:1,b:2,a:3}", "{a:1,b:2,a:3}", `{"b":2,"a":3}`},
	{"{{a:1}:2}", "{{a:1}:2}", `{"$0":{"$key":{"a":1},"$value":2}}`},
	{"{1.50,-0,-0.0e7,1.0E-5,12e+2,0.0012e2,-0x1F,0e99999999999}", "{1.5,0,0,0.00001,1200,0.12,-31,0}", "[1.5,0,0,0.00001,1200,0.12,-31,0]"},
	{"123456789012345678901234567890", "123456789012345678901234567890", "123456789012345678901234567890"},
	{`{true,"true",null,NaN,'a',å·1,""}`, `{true,"true","null",NaN,a,"å·1",""}`, `[true,"true","null","NaN","a","å·1",""]`},
	{`'\'"\\\/\@\{\}\[\]\b\f\n\r\t\u0001'`, `"'\"\\/@{}[]\b\f\n\r\t\u0001"`, `"'\"\\/@{}[]\b\f\n\r\t\u0001"`},
	{`"\ud83d\ude00 \ud83d\u0041"`, "\"😀 \ufffdA\"", "\"😀 \ufffdA\""},
	{"{%,%AAE=}", "{%,%AAE=}", `["","AAE="]`},
	{"@a()", "@a", `{"@a":null}`},
	{"@a{1}", "@a 1", `{"@a":null,"$1":1}`},
	{"@a(1) x", "@a(1)x", `{"@a":1,"$1":"x"}`},
	{"@a({1})@'b c'({})", `@a({1})@"b c"({})`, `{"@a":[1],"@b c":{}}`},
	{"@a(,1)", "@a({,1})", `{"@a":[null,1]}`},
	{"@a({x:1})", "@a(x:1)", `{"@a":{"x":1}}`},
	{"1 @a {x:1} @b", "{1}@a{x:1}@b", `{"$0":1,"@a":null,"x":1,"@b":null}`},
	{"@a{@b}", "@a{@b}", `{"@a":null,"$1":{"@b":null}}`},
	{"@a\n1", "{@a,1}", `[{"@a":null},1]`},
	{"[1,2]", `{"1,2"}`, `["1,2"]`},
	{"[a{{b:1}}c]", "{a,{b:1},c}", `["a",{"b":1},"c"]`},
	{"[a\\]\n@b[c]d{1}[e]]", `{"a]\n",@b c,d,1,e}`, `["a]\n",{"@b":null,"$1":"c"},"d",1,"e"]`},
}

func TestDocuments(t *testing.T) {
	for _, d := range documents {
		v := parse(t, d.text)
		if got := v.String(); got != d.canonical {
			t.Errorf("%q prints as %s, want %s", d.text, got, d.canonical)
		}
		if got := string(recon.AppendJSON(nil, v)); got != d.json {
			t.Errorf("%q is the JSON %s, want %s", d.text, got, d.json)
		}
	}
}

func TestMalformedDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"hello world": "found 'w' at character 7, but expected nothing more (text with spaces or signs needs quotes)",
		"{å:/a}":      "found '/' at character 4, but expected }",
		"{a:1":        "found the end", "@a(1": "expected )", "[a": "expected ]", "[a}]": "expected ]", "@": "a name", "@a (1)": "nothing more",
		"01": "nothing more", "1.": "a digit", ".5": "nothing more", "-": "a digit", "1e": "a digit", "0x": "a digit",
		"{1}{2}": "nothing more", "{:1}": "expected }", "a:b:c": "nothing more", "$a.b": "nothing more", "1+2": "nothing more", "a\x00": "nothing more",
		`"a`: "closing quote", "\"a\nb\"": "closing quote", "'a\tb'": "closing quote", `"\x"`: "an escape", `"\u12"`: "an escape", `"\`: "an escape",
		"\"\xff\"": "the byte 0xff", "a\xff": "the byte 0xff", "%AA": "base64",
	} {
		if _, err := recon.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestFromJSON(t *testing.T) {
	for doc, want := range map[string]string{
		`{"z":null,"a":[1.0,[],"x"]}`:     `{z:,a:{1,{},x}}`,
		`{"@t":1,"$1":2}`:                 `@t(1)2`,
		`{"$ref":1,"$7":2}`:               `{"$ref":1,"$7":2}`,
		`{"$0":{"$key":7,"$value":8}}`:    `{7:8}`,
		`{"$0":{"$key":null,"$value":8}}`: `{{"$key":,"$value":8}}`,
	} {
		if v, err := recon.FromJSON([]byte(doc)); err != nil || v.String() != want {
			t.Errorf("%s: got %s, %v, want %s", doc, v, err, want)
		}
	}
	if _, err := recon.FromJSON([]byte("{a:1}")); !errors.Is(err, recon.ErrNotJSON) {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	nested := func(open, closer string, n int) string {
		return strings.Repeat(open, n) + "1" + strings.Repeat(closer, n)
	}
	fromJSON := func(text string) (recon.Value, error) { return recon.FromJSON([]byte(text)) }
	for i, test := range []struct {
		read func(string) (recon.Value, error)
		text string
		want error
	}{
		{recon.Parse, nested("{", "}", recon.MaxDepth), nil},
		{recon.Parse, nested("{", "}", recon.MaxDepth+1), recon.ErrTooDeep},
		{recon.Parse, nested("@a(k:", ")", recon.MaxDepth/2+1), recon.ErrTooDeep},
		{recon.Parse, nested("[", "]", 1<<20), recon.ErrTooDeep},
		{recon.Parse, strings.Repeat(",", recon.MaxItems+1), recon.ErrTooLarge},
		{recon.Parse, "{1e399,1e-400}", nil},
		{recon.Parse, "1e400", recon.ErrLongNumber},
		{recon.Parse, "1e-99999999999999999999", recon.ErrLongNumber},
		{recon.Parse, "0x" + strings.Repeat("f", 1<<20), recon.ErrLongNumber},
		{fromJSON, nested("[", "]", recon.MaxDepth), nil},
		{fromJSON, nested("[", "]", recon.MaxDepth+1), recon.ErrTooDeep},
		{fromJSON, nested("[", "]", 5000), recon.ErrTooDeep},
		{fromJSON, "[1e400]", recon.ErrLongNumber},
	} {
		if _, err := test.read(test.text); !errors.Is(err, test.want) {
			t.Errorf("case %d: got %v, want %v", i, err, test.want)
		}
	}
	if _, err := recon.Parse(strings.Repeat("1e399,", 50_000)); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("many long numbers: got %v", err)
	}
}

func TestEveryFloatIsANumber(t *testing.T) {
	for _, f := range []float64{math.MaxFloat64, -math.SmallestNonzeroFloat64, 2.2250738585072014e-308} {
		if v, err := recon.Number(strconv.FormatFloat(f, 'e', -1, 64)); err != nil || v.Text() != strconv.FormatFloat(f, 'f', -1, 64) {
			t.Errorf("%g: got %s, %v", f, v, err)
		}
	}
	if _, err := recon.Number("NaN"); err == nil {
		t.Error("NaN is a number")
	}
}

func TestNumbersKeepTheirValueAndOrder(t *testing.T) {
	numbers := rapid.StringMatching(`-?(0|[1-9][019]{0,3})(\.[019]{1,4})?([eE][-+]?[0-9])?`)
	rapid.Check(t, func(t *rapid.T) {
		var values [2]recon.Value
		var exact [2]big.Rat
		for i := range values {
			text := numbers.Draw(t, "number")
			values[i] = parse(t, text)
			exact[i].SetString(text)
			if digits, _ := exact[i].FloatPrec(); values[i].Text() != exact[i].FloatString(digits) {
				t.Fatalf("%s prints as %s", text, values[i])
			}
		}
		if got := recon.Compare(values[0], values[1]); got != exact[0].Cmp(&exact[1]) {
			t.Fatalf("%s and %s compare as %d", values[0], values[1], got)
		}
	})
}

func TestKeyOrder(t *testing.T) {
	keys := parse(t, `{{},@a,@b,{a:1},{a:2},{1},{1,2},%AA==,"7",B,a,b,-10,-9.5,0,0.5,9,10,true,false,,}`).Items()
	for i, a := range keys {
		for j, b := range keys {
			if got := recon.Compare(a.Value, b.Value); got < 0 != (i < j) || got > 0 != (i > j) {
				t.Errorf("%s and %s compare as %d", a.Value, b.Value, got)
			}
		}
	}
}

// checkPrinting holds a value to its canonical text, alone and after an attribute.
func checkPrinting(t rapid.TB, v recon.Value) {
	text := v.String()
	if !json.Valid(recon.AppendJSON(nil, v)) {
		t.Fatalf("%s has bad JSON", text)
	}
	if v.Kind() <= recon.KindExtant {
		return
	}
	if again := parse(t, text); recon.Compare(v, again) != 0 || again.String() != text {
		t.Fatalf("%s comes back as %s", text, again)
	}
	s := recon.Scan(string(recon.AppendAfterAttr([]byte("@head(1)"), text)))
	if again := recon.Block(s.Value().Items()[1:]); s.Err() != nil || recon.Compare(v, again) != 0 {
		t.Fatalf("after an attribute, %s comes back as %s, %v", text, again, s.Err())
	}
}

func TestValuesSurvivePrinting(t *testing.T) {
	values := recontest.Values(3)
	rapid.Check(t, func(t *rapid.T) { checkPrinting(t, values.Draw(t, "value")) })
}

func FuzzParse(f *testing.F) {
	for _, d := range documents {
		f.Add(d.text)
		f.Add(d.json)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := recon.Parse(text); err == nil {
			checkPrinting(t, v)
		}
		if v, err := recon.FromJSON([]byte(text)); err == nil {
			checkPrinting(t, v)
		}
	})
}
