package jolt_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/jolt"
)

func step(operation, spec string) string {
	return `{"operation":"` + operation + `","spec":` + spec + `}`
}

func chain(steps ...string) string { return "[" + strings.Join(steps, ",") + "]" }

func shift(spec string) string     { return step("shift", spec) }
func overwrite(spec string) string { return step("modify-overwrite-beta", spec) }

const context = `{"units":{"m":"metres"},"gaps":[1,null]}`

func compile(t testing.TB, steps ...string) *jolt.Spec {
	t.Helper()
	spec, err := jolt.Compile([]byte(chain(steps...)), []byte(context))
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

var examples = []struct{ name, steps, doc, want string }{
	{"nothing matches", shift(`{"a":"b"}`), `{"c":1}`, `null`},
	{"numbers keep their spelling", shift(`{"*":"n[]"}`), `[12345678901234567890123,1.10,1E400]`, `{"n":[12345678901234567890123,1.10,1E400]}`},
	{"captures", shift(`{"*-*":"&(0,2).&(0,1)"}`), `{"é-b-c":1,"-d":2}`, `{"b-c":{"é":1}}`},
	{"precedence", shift(`{"*":"any","a*":"one","a*c*":"two","abcd|z":"exact"}`), `{"q":0,"abcd":1,"abce":2,"ab":3}`, `{"any":0,"exact":1,"two":2,"one":3}`},
	{"literals go first", shift(`{"x*":"l","b":"l","a":"l"}`), `{"x1":1,"a":2,"b":3}`, `{"l":[3,2,1]}`},
	{"object to list", shift(`{"*":{"$":"[#2].k","@":"[#2].v"}}`), `{"a":1,"b":2}`, `[{"k":"a","v":1},{"k":"b","v":2}]`},
	{"branch on a value", shift(`{"*":{"ok":{"true":{"@(2,id)":"kept[&3]","#yes":"any"}}}}`), `[{"ok":false,"id":1},{"ok":true,"id":2}]`, `{"kept":[null,2],"any":"yes"}`},
	{"a long id as a key", shift(`{"v":"@(1,id)"}`), `{"id":12345678901234567890123,"v":1}`, `{"12345678901234567890123":1}`},
	{"the same key again", shift(`{"*":{"&":"&1"}}`), `{"a":{"a":1,"b":2}}`, `{"a":1}`},
	{"escapes", shift(`{"\\@id":"a\\.b","\\*-*":"&(0,1)"}`), `{"@id":1,"*-x":2,"y-x":3}`, `{"a.b":1,"x":2}`},
	{"a wrong shape is skipped", shift(`{"a":"x","b":"x.y"}`), `{"a":1,"b":2}`, `{"x":1}`},
	{"shifted copies are separate", shift(`{"a":["x","y"],"b":"x","@a":"z"}`), `{"a":[1],"b":2}`, `{"z":[1],"x":[1,2],"y":[1]}`},
	{"looked-up copies are separate", overwrite(`{"b":"@(1,a)","a":{"k":1},"c":"@2"}`), `{"a":{}}`, `{"a":{"k":1},"b":{},"c":{"a":{"k":1},"b":{}}}`},
	{"constants are separate", overwrite(`{"*":{}}`) + "," + step("default", `{"a":{"k":[1]}}`) + "," + shift(`{"*":"&","#2":"z"}`), `{"a":0,"b":0}`, `{"z":"2","a":{"k":[1]},"b":{}}`},
	{"default", step("default", `{"*":{"k":0},"a":{"k":1},"b|z":2,"l[]":{"1":"x"}}`), `{"b":null,"c":{}}`, `{"b":2,"c":{"k":0},"a":{"k":1},"l":[null,"x"]}`},
	{"remove", step("remove", `{"t*":"","l":{"0|2":"","*":{"x":""}}}`), `{"t":0,"tmp":1,"l":[0,{"x":1},2,3]}`, `{"t":0,"l":[{},3]}`},
	{"sort", `{"operation":"sort"}`, `[{"b":1,"Ａ":0,"😀":0,"~z":2,"a":{"d":1,"c":2}}]`, `[{"~z":2,"a":{"c":2,"d":1},"b":1,"😀":0,"Ａ":0}]`},
	{"cardinality", step("cardinality", `{"a":"ONE","b*":"MANY","c":{"@":"MANY","*":{"d":"ONE"}}}`), `{"a":[],"b1":null,"b2":1,"c":{"d":[1,2]}}`, `{"a":null,"b1":[],"b2":[1],"c":[{"d":1}]}`},
	{"modes", step("modify-default-beta", `{"a|b":1,"_c":2,"+d":3,"e?":4,"f":{"[1]":5}}`), `{"a":0,"c":null,"d":0}`, `{"a":0,"c":null,"d":3,"b":1,"f":[null,5]}`},
	{"define", step("modify-define-beta", `{"[2]":"own","*":"any"}`), `[null]`, `[null,"any","own"]`},
	{"context", overwrite(`{"u":"^units.@(1,u)","g":"=squashNulls(^gaps)","h":"^gaps","i":["^none","@(7,x)",0]}`), `{"u":"m"}`, `{"u":"metres","g":[1],"h":[1,null],"i":0}`},
	{"a prefix decides whether * follows an index", overwrite(`{"_a|b":{"[0]":1,"*":2}}`), `{}`, `{"a":[1],"b":[2]}`},
	{"the manual's", shift(`{"id":"user.id","tag-*":"tags.&(0,1)"}`) + "," + step("modify-default-beta", `{"source":"^units.m"}`),
		`{"id":7,"tag-os":"linux","x":1}`, `{"user":{"id":7},"tags":{"os":"linux"},"source":"metres"}`},
	{"longs", overwrite(`{"a|b":"=toLong","c":"=longSubtract(@(1,a),@(1,b))"}`), `{"a":5,"b":"7"}`, `{"a":5,"b":7,"c":-2}`},
}

func TestOperations(t *testing.T) {
	for _, e := range examples {
		spec := compile(t, e.steps)
		var runners sync.WaitGroup
		for range 2 {
			runners.Go(func() {
				runner := spec.NewRunner()
				for range 2 {
					if got, err := runner.Apply([]byte(">"), []byte(e.doc)); err != nil || string(got) != ">"+e.want {
						t.Errorf("%s: %v\n got %s\nwant >%s", e.name, err, got, e.want)
					}
				}
			})
		}
		runners.Wait()
	}
}

func TestFunctions(t *testing.T) {
	const none = `"no result"`
	for call, want := range map[string]string{
		`toLower('ÀB', 1)`:                                `["àb",1]`,
		`toUpper(straße)`:                                 `"STRASSE"`,
		`trim(' a ')`:                                     `"a"`,
		`concat('a,', 1.50, @(1,no), ^units)`:             `"a,1.5{m=metres}"`,
		`join('-', a, '', b)`:                             `"a-b"`,
		`split(',', ',a,,b,,')`:                           `["","a","","b"]`,
		`split('', 'aé')`:                                 `["a","é"]`,
		`split('^a|\s+', 'aa  b')`:                        `["","a","b"]`,
		`split('(', 'a(b')`:                               none,
		`substring('😀ab', 2, 3)`:                          `"a"`,
		`substring(ab, 1, 3)`:                             none,
		`leftPad('7', 3, '0')`:                            `"007"`,
		`rightPad(a, 2000000000, '.')`:                    none,
		`min('3', 4.5, x)`:                                `3`,
		`max(2, 2.50)`:                                    `2.50`,
		`max(18446744073709551616, 18446744073709551617)`: `18446744073709551617`,
		`abs(-1.10, '-2', -9223372036854775809)`:          `[1.10,2,9223372036854775809]`,
		`avg(1, '2', x)`:                                  `1.5`,
		`intSum(1.9, '2')`:                                `3`,
		`intSum(2147483647, 1)`:                           none,
		`longSum(9007199254740992, 1)`:                    `9007199254740993`,
		`longSum(9223372036854775807, 1)`:                 none,
		`doubleSum(9999999, 1)`:                           `1.0E7`,
		`doubleSum(1e308, 1e308)`:                         none,
		`intSubtract(1, 3)`:                               `-2`,
		`doubleSubtract(1.5, 1)`:                          none,
		`divide(1, 0)`:                                    none,
		`divideAndRound(2, -1, 8)`:                        `-0.13`,
		`divideAndRound(-1, 50, 2)`:                       `30.0`,
		`divideAndRound(2000000000, 1, 4)`:                `0.25`,
		`toInteger('-1.9', 3000000000, 1e999999999)`:      `[-1,3000000000,1e999999999]`,
		`toDouble('2')`:                                   `2.0`,
		`toBoolean('TRUE', yes)`:                          `[true,"yes"]`,
		`toString(12345678901234567890123)`:               `"12345678901234567890123"`,
		`firstElement(^gaps)`:                             `1`,
		`lastElement(^gaps)`:                              `null`,
		`elementAt(1, a, b)`:                              `"b"`,
		`toList(1)`:                                       `[1]`,
		`sort(10, 9, -1)`:                                 `[-1,9,10]`,
		`sort(1, a)`:                                      none,
		`size('é😀')`:                                      `3`,
		`recursivelySquashNulls(^gaps, )`:                 `[[1]]`,
		`squashDuplicates(1, 1.0, '1', 1.00)`:             `[1,1.0,"1"]`,
		`isPresent(^none)`:                                none,
		`notNull()`:                                       none,
		`isNull()`:                                        `null`,
		`noop(1)`:                                         none,
	} {
		got, err := compile(t, overwrite(`{"r":[`+strconv.Quote("="+call)+`,`+none+`]}`)).NewRunner().Apply(nil, []byte(`{}`))
		if err != nil || string(got) != `{"r":`+want+`}` {
			t.Errorf("%s is %s, %v; want %s", call, got, err, want)
		}
	}
}

func TestMistakesSayWhere(t *testing.T) {
	for steps, want := range map[string]string{
		``:                                       "array of one or more steps",
		`{"operation":}`:                         "the spec: not JSON: expected a value at line 1, column 15",
		`{"operation":"sort"},{"operation":"x"}`: `operation 2 of the spec: "x" is not an operation`,
		`{"operation":"shift"}`:                  `"spec" must be an object`,
		shift(`{"a":{"b":1}}`):                   `at "a" > "b": a path must be a string`,
		shift(`{"a":{}}`):                        `at "a": an object in a shift cannot be empty`,
		shift(`{"a":"&4"}`):                      `at "a": level 4 is out of reach`,
		shift(`{"a*":"&(0,2)"}`):                 `at "a*": capture 2 is out of reach`,
		shift(`{"a":"b.*"}`):                     `cannot stand in "*"`,
		shift(`{"a":"b[x]"}`):                    `"[x]" is not an index`,
		shift(`{"a":"@(1,b"}`):                   `is not a lookup`,
		shift(`{"a|b":"x","a":"y"}`):             `at "a": the key "a" is given twice`,
		shift(`{"$":{"a":"b"}}`):                 `at "$": an @ or $ key takes a path`,
		step("default", `{"a":{"b*":1}}`):        `at "a" > "b*": a * in a default`,
		step("default", `{"a[]":{"b":1}}`):       `must be indexes`,
		step("remove", `{"a":true}`):             `at "a": a value in a remove`,
		step("cardinality", `{"a":"one"}`):       `at "a": a cardinality must be`,
		overwrite(`{"a":{"[0]":1,"b":2}}`):       `at "a" > "b": one object in a modify cannot have both`,
		overwrite(`{"a":"=trim(b"}`):             `closing parenthesis`,
		overwrite(`{"a":"=split('(?=b)',@0)"}`):  `at "a": split takes RE2 syntax`,
	} {
		if _, err := jolt.Compile([]byte(chain(steps)), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", steps, err, want)
		}
	}
	if _, err := jolt.Compile([]byte(`[{"operation":"sort"}]`), []byte(`[]`)); err == nil || !strings.Contains(err.Error(), "context must be an object") {
		t.Errorf("an array as the context: %v", err)
	}
}

func FuzzApply(f *testing.F) {
	for _, e := range examples {
		f.Add(chain(e.steps), e.doc)
	}
	reformat := compile(f, step("remove", `{}`)).NewRunner()
	f.Fuzz(func(t *testing.T, text, doc string) {
		spec, err := jolt.Compile([]byte(text), []byte(context))
		if err != nil {
			return
		}
		runner := spec.NewRunner()
		first, err := runner.Apply(nil, []byte(doc))
		if second, _ := runner.Apply(nil, []byte(doc)); string(first) != string(second) {
			t.Fatalf("first %s, then %s", first, second)
		}
		if again, _ := reformat.Apply(nil, first); err == nil && !strings.Contains(string(first), `\u`) && string(again) != string(first) {
			t.Fatalf("%s is not compact JSON with distinct keys", first)
		}
	})
}

const (
	person      = `{"id":184467,"name":"Ada Lovelace","email":"ada@example.com","active":true,"score":91.5,"note":"wrote the first program of all"}`
	personShift = `{"id":"user.id","name":"user.name","score":"score"}`
)

func TestShiftAllocatesNothing(t *testing.T) {
	runner, doc, out := compile(t, shift(`{"*":{"n*":"by-&(0,1)[&1]","*":"rest[#2].&"}}`)).NewRunner(), []byte(people(200)), make([]byte, 0, 1<<16)
	if allocations := testing.AllocsPerRun(50, func() {
		if _, err := runner.Apply(out, doc); err != nil {
			t.Fatal(err)
		}
	}); allocations > 0 {
		t.Errorf("%v allocations a record", allocations)
	}
}

func people(count int) string { return "[" + strings.Repeat(person+",", count-1) + person + "]" }

func BenchmarkShift(b *testing.B) {
	for doc, spec := range map[string]string{person: personShift, people(40): `{"*":{"id":"[&1].user","name":"[&1].name"}}`} {
		b.Run(fmt.Sprint(len(doc)), func(b *testing.B) {
			runner, in, out := compile(b, shift(spec)).NewRunner(), []byte(doc), make([]byte, 0, 1<<16)
			b.SetBytes(int64(len(in)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := runner.Apply(out, in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
