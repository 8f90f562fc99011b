package builtin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func oneColumn(path, value string) params {
	return params{"mapping": fmt.Sprintf(`{"table":"t","map-columns":{"c":{"json-key":%q,"value":{%s}}}}`, path, value)}
}

func TestJSONSQLKeepsTheOrderOfColumns(t *testing.T) {
	p := params{"mapping": `{"table":"readings","operation":"upsert","unique-columns":["sensor","level"],"columns":{
		"sensor":{"json_key":"device.id","value":{"type":"text","required":true}},
		"level":{"json-key":"samples.0","value":{"type":"double precision","default":0}},
		"all":{"json-key":"$","value":{"type":"jsonb"}}}}`}
	expect(t, run(t, "json-sql", p, `{"device": {"id": "a1"}}`, `{}`, `{`),
		`{"Upsert":{"table":"readings","values":[{"column":"sensor","raw_value":"a1","type":"Text"},`+
			`{"column":"level","raw_value":"0","type":"DoublePrecision"},`+
			`{"column":"all","raw_value":"{\"device\":{\"id\":\"a1\"}}","type":"Json"}],"uniq_idx":"sensor,level"}}`,
		`! nothing at "device.id", which the column "sensor" requires`, "! JSON")
}

func TestJSONSQLValues(t *testing.T) {
	const record = `{"n":12345678901234567890.10,"s":"a\"\u00e9","nil":null,"word":"null","l":[true,{"0":""}],"a.b":{"$c[":1}}`
	for _, c := range []struct{ path, options, raw string }{
		{"n", "", `"12345678901234567890.10"`},
		{"$.s", "", `"a\"é"`},
		{".l.0", "", `"true"`},
		{"l.1.0", "", `""`},
		{"l", "", `"[true,{\"0\":\"\"}]"`},
		{`a\.b.$c\[`, "", `"1"`},
		{"word", "", `"null"`},
		{"nil", "", "null"},
		{"nil", `,"default":1,"required":true`, "null"},
		{"l.2", "", "null"},
		{"l.x", "", "null"},
		{"s.0", "", "null"},
		{"nil.x", `,"default":"d","required":true`, `"d"`},
	} {
		expect(t, run(t, "json-sql", oneColumn(c.path, `"type":"text"`+c.options), record),
			`{"Insert":{"table":"t","values":[{"column":"c","raw_value":`+c.raw+`,"type":"Text"}]}}`)
	}
}

func TestBadMappings(t *testing.T) {
	good := oneColumn("a", `"type":"int"`)["mapping"]
	for _, c := range []struct{ old, new, want string }{
		{good, "table: t", "JSON"},
		{good, "[]", "must be an object"},
		{good, `{"table":"t","columns":{}}`, "from 1 to 2000 columns"},
		{`"table":"t",`, "", `needs "table"`},
		{`"t"`, `""`, `"table" is empty`},
		{`"t"`, `"t","tabel":1`, `unknown key "tabel"`},
		{`"t"`, `"t","columns":{}`, "has both"},
		{`"t"`, `"t","operation":"delete"`, "insert or upsert"},
		{`"t"`, `"t","operation":"upsert"`, "go together"},
		{`"t"`, `"t","unique-columns":["c"]`, "go together"},
		{`"t"`, `"t","operation":"upsert","unique-columns":["c,d"]`, "comma"},
		{`"c":`, `"c":{},"c":`, `"c" is given twice`},
		{`"int"`, `"varchar"`, `"c" has the unknown type "varchar"`},
		{`"int"`, `"int","required":"yes"`, `a boolean for "required"`},
		{`"json-key":"a",`, "", `the column "c" needs "json-key"`},
		{`"a"`, `"a[0]"`, "not a path"},
		{`"a"`, `"a..b"`, "not a path"},
		{`"a"`, `"a."`, "not a path"},
	} {
		expectRefusal(t, "json-sql", params{"mapping": strings.Replace(good, c.old, c.new, 1)}, c.want)
	}
}

func FuzzJSONSQL(f *testing.F) {
	f.Add(oneColumn(`$.a\..0`, `"type":"int","default":1`)["mapping"], `{"a.":[{}]}`)
	f.Fuzz(func(t *testing.T, mapping, record string) {
		p := params{"mapping": mapping}
		if _, err := open(t, "json-sql", p); err == nil {
			expectJSON(t, run(t, "json-sql", p, record))
		}
	})
}

func expectJSON(t *testing.T, lines []string) {
	t.Helper()
	for _, line := range lines {
		if !strings.HasPrefix(line, "! ") && !json.Valid([]byte(line)) {
			t.Errorf("%q is not JSON", line)
		}
	}
}
