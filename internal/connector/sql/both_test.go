package sql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// runAll runs what holds for both databases, and a database's own tests.
func (b bed) runAll(own map[string]func(bed)) {
	for _, tests := range []map[string]func(bed){own, {
		"order": order, "names": names, "hostile": hostile, "bad-values": badValues, "fail": failAtPoison,
		"skip": skipPoison, "dead-letter": deadLetterPoison, "missing": waitForMissing, "refuse": refuseMissing, "json-sql": fromJSONSQL,
	}} {
		for name, test := range tests {
			b.Run(name, func(t *testing.T) {
				b := b
				b.T = t
				test(b)
			})
		}
	}
}

// order mixes tables, column sets and keys, in runs of every length.
func order(b bed) {
	b.rows("CREATE TABLE latest (id int, part int, a text, b text, PRIMARY KEY (id, part))")
	b.rows("CREATE TABLE history (id int PRIMARY KEY, previous int REFERENCES history)")
	random := rand.New(rand.NewPCG(1, 2))
	var latest [20][2]string
	var records []string
	previous, inserted := value("previous", sqlop.Int, nil), 0
	for len(records) < 600 {
		kind := random.IntN(3)
		for range 1 + random.IntN(40) {
			n, key := len(records), random.IntN(len(latest))
			if kind == 2 {
				records = append(records, insert("history", id(n), previous))
				previous, inserted = value("previous", sqlop.Int, n), inserted+1
				continue
			}
			spelt := value("id", sqlop.Int, []string{"", "+"}[n%7/6]+fmt.Sprint(key)) // equal only to the database
			records = append(records, upsert("latest", "id, part", spelt, value("part", sqlop.Int, 0), text("ab"[kind:kind+1], n)))
			latest[key][kind] = fmt.Sprint(n)
		}
	}
	b.sift(records, nil)
	var want []string
	for _, row := range latest {
		want = append(want, row[0]+"|"+row[1])
	}
	b.expect("SELECT a, b FROM latest ORDER BY id", want...)
	b.expect("SELECT count(*) FROM history", fmt.Sprint(inserted))
}

func names(b bed) {
	b.rows(`CREATE TABLE plain (id int PRIMARY KEY, sensorid text, "Mixed Case" text, "order" text)`)
	b.rows(`CREATE TABLE "With.Dot" (id int)`)
	b.sift([]string{
		insert("Plain", id(1), text("sensorId", "a"), text("Mixed Case", "b"), text("order", "c")),
		upsert(`"plain"`, "ID", id(1), text(`"Mixed Case"`, "d")),
		insert("With.Dot", id(1)), insert(`"With.Dot"`, id(2)),
	}, []string{insert("plain", id(2), value("ID", sqlop.Int, 3))})
	b.expect("SELECT * FROM plain", "1|a|d|c")
	b.expect(`SELECT * FROM "With.Dot"`, "1", "2")
}

func hostile(b bed) {
	long := strings.Repeat("n", 63)
	texts := []string{`'); DROP TABLE victim; --`, `"; DROP TABLE victim; --`, `a\'b\\x00\`, "$1", "?", "x) VALUES ($1); --", "é\n😀'"}
	columns, want := "id int PRIMARY KEY, note text, "+long+" text", []string{}
	var good, bad []string
	for i, each := range texts {
		columns += `, "` + strings.ReplaceAll(each, `"`, `""`) + `" text`
		good = append(good, insert("victim", id(i), text("note", each), text(each, each)))
		want = append(want, fmt.Sprintf("%d|%s||%s%[2]s%[4]s", i, each, strings.Repeat("|", i), strings.Repeat("|", len(texts)-1-i)))
	}
	b.rows("CREATE TABLE victim (" + columns + ")")
	for _, name := range append(texts, "\x00", "\xed\xa0\x80", long+"n") {
		bad = append(bad, insert("victim"+name, id(100)), insert("victim", id(100), text("note"+name, "")), upsert("victim", "id"+name, id(100)))
	}
	b.sift(good, append(bad,
		insert("victim", id(100), text(long+"n", "not cut short")),
		insert("victim", id(100), text("note", "\xed\xa0\x80")),
		strings.Replace(insert("victim", id(100), text("note", "@")), "@", "\xff", 1),
	))
	b.expect("SELECT * FROM victim ORDER BY id", want...)
}

func badValues(b bed) {
	b.rows("CREATE TABLE anything (note text)")
	bad := []string{"", "{}", "not JSON"}
	for kind, texts := range map[sqlop.Type][]string{
		sqlop.Bool: {"yes"}, sqlop.Char: {"128"}, sqlop.SmallInt: {"32768"}, sqlop.Int: {"2147483648", "1.5", ""},
		sqlop.BigInt: {"9223372036854775808"}, sqlop.Float: {"1e39", "0x1p2"}, sqlop.DoublePrecision: {"1e309"},
		sqlop.Numeric: {".", "1e", "1e99999", "--1", "1.2.3"}, sqlop.Timestamp: {"now", "2024-03-13", "2024-02-30 00:00:00"},
		sqlop.Date: {"13/03/2024"}, sqlop.Time: {"25:00:00"}, sqlop.UUID: {"7"}, sqlop.JSON: {"{"},
	} {
		for _, each := range texts {
			bad = append(bad, insert("anything", value("note", kind, each)))
		}
	}
	b.sift([]string{insert("anything", text("note", "good"))}, bad)
	b.expect("SELECT * FROM anything", "good")
}

// poisoned makes a table, and 300 records for it of which those at the poison offsets break its rules.
func poisoned(b bed, table string) (records, bad []string) {
	b.rows("CREATE TABLE " + table + " (id int PRIMARY KEY, note text NOT NULL CHECK (note <> 'bad'))")
	for i := range 300 {
		records = append(records, insert(table, id(i), text("note", "good")))
	}
	bad = []string{insert(table, id(3), text("note", "twice")), insert(table, id(202), text("note", nil)), "junk", insert(table, id(299), text("note", "bad"))}
	for i, offset := range []int{201, 202, 250, 299} {
		records[offset] = bad[i]
	}
	return records, bad
}

func failAtPoison(b bed) {
	records, _ := poisoned(b, "failing")
	b.produce(records...)
	for range 2 { // the second run starts at the poison
		if err := b.start("fail").Wait(); err == nil || !strings.Contains(err.Error(), "offset 201 ") {
			b.Errorf("the sink ended with %v", err)
		}
		b.expect("SELECT count(*), max(id) FROM failing", "201|200")
	}
}

func skipPoison(b bed) {
	records, _ := poisoned(b, "skipping")
	b.produce(append(records, insert("skipping", id(300), text("note", "last")))...)
	if status := b.start("skip").AwaitRecords(297); status.Skipped != 4 || status.Failures != 0 {
		b.Errorf("the status is %+v", status)
	}
	b.expect("SELECT count(*), max(id) FROM skipping", "297|300")
}

func deadLetterPoison(b bed) {
	records, bad := poisoned(b, "lettering")
	if refused := b.drain(records); !slices.Equal(refused, bad) {
		b.Errorf("refused %q", refused)
	}
	b.expect("SELECT count(*), max(id) FROM lettering", "296|298")
}

func waitForMissing(b bed) {
	b.produce(insert("later", id(1)), insert("later", id(2), text("note", "a")), upsert("later", "id", id(2), text("note", "b")))
	run := b.start("skip")
	awaitError(run, `no table "later"`)
	b.rows("CREATE TABLE later (id int)")
	awaitError(run, `no column "note"`)
	b.rows("ALTER TABLE later ADD COLUMN note text")
	awaitError(run, "ON CONFLICT")
	b.rows("CREATE UNIQUE INDEX later_id ON later (id)")
	run.AwaitRecords(3)

	b.rows("ALTER TABLE later ADD COLUMN extra text")
	b.produce(insert("later", id(3), text("extra", "c")))
	if status := run.AwaitRecords(4); status.Skipped != 0 || status.LastError != "" {
		b.Errorf("the status is %+v", status)
	}
	b.expect("SELECT * FROM later ORDER BY id", "1||", "2|b|", "3||c")
}

func refuseMissing(b bed) {
	b.rows("CREATE TABLE present (id int)")
	b.sift([]string{insert("present", id(1)), insert("present", id(2))}, []string{
		insert("absent", id(3)), insert("present", text("absent", "")), upsert("present", "id", id(4)),
		insert("sqlite_master", text("name", "x")), insert("pg_catalog.pg_description", text("description", "x")),
	}, "on-missing: refuse")
	b.expect("SELECT * FROM present", "1", "2")
}

func fromJSONSQL(b bed) {
	b.rows("CREATE TABLE readings (sensor text PRIMARY KEY, level bigint)")
	b.produce(`{"id":"a","level":1}`, `{"id":"b"}`, `{"id":"a","level":9007199254740993}`)
	b.options.Start(b, b.client, fmt.Sprintf(`
name: flat
type: sql-sink
topic: %s
secrets: {FLUVIO_DATABASE_URL: %q}
transforms:
  - uses: infinyon/json-sql@0.1.0
    with:
      mapping:
        table: readings
        operation: upsert
        unique-columns: [sensor]
        map-columns:
          sensor: {json-key: id, value: {type: text}}
          level: {json-key: level, value: {type: bigint}}
`, b.topic(), b.url)).AwaitRecords(3)
	b.expect("SELECT * FROM readings ORDER BY sensor", "a|9007199254740993", "b|")
}

// everyType has a value of each type, in a column that is named after it.
func everyType(table string) (full, nulls string) {
	values := []sqlop.Value{id(1)}
	for _, v := range [][2]string{
		{"Bool", "true"}, {"Char", "65"}, {"SmallInt", "-32768"}, {"Int", "2147483647"}, {"BigInt", "-9223372036854775808"},
		{"Float", "0.1"}, {"DoublePrecision", "1.5e300"}, {"Numeric", "123456789012345678901234567890.000000000000000000001"},
		{"Text", ""}, {"Bytes", "\\x41\x00"}, {"Timestamp", "2024-03-13T01:15:02.25+02:00"}, {"Date", "2024-03-13"},
		{"Time", "09:15:02.5"}, {"Uuid", "67E5504410B1426F9247BB680E5FE0C8"}, {"Json", `{"a": 1.10}`},
	} {
		values = append(values, value("a_"+v[0], sqlop.Type(v[0]), v[1]))
	}
	full = insert(table, values...)
	for i := range values {
		values[i].Null = true
	}
	values[0] = id(2)
	return full, insert(table, values...)
}
