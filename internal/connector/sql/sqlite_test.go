package sql_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

func TestSQLite(t *testing.T) {
	t.Parallel()
	const name = "odd #1?.db"
	b := newBed(t)
	b.options.FilesDir, b.url = t.TempDir(), "sqlite://"+url.PathEscape(name)+"?mode=rwc"
	uri := url.URL{Scheme: "file", Path: filepath.Join(b.options.FilesDir, name), RawQuery: "_busy_timeout=30000&_journal_mode=WAL"}
	db, err := sql.Open("sqlite", uri.String())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	b.query = func(ctx context.Context, statement string) ([]string, error) { return querySQLite(ctx, db, statement) }
	b.runAll(map[string]func(bed){"types": sqliteTypes, "exact": sqliteExact, "locked": sqliteLocked, "paths": sqlitePaths, "shapes": manyShapes})
}

func querySQLite(ctx context.Context, db *sql.DB, statement string) (lines []string, err error) {
	rows, err := db.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		values, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = new(sql.NullString)
		}
		err = rows.Scan(values...)
		for i := range values {
			texts[i] = values[i].(*sql.NullString).String
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	if err != nil {
		return nil, err
	}
	return lines, rows.Err()
}

func sqliteTypes(b bed) {
	b.rows(`CREATE TABLE typed (id, a_bool, a_char, a_smallint, a_int, a_bigint, a_float, a_doubleprecision, a_numeric,
		a_text, a_bytes, a_timestamp, a_date, a_time, a_uuid, a_json)`)
	full, nulls := everyType("main.typed")
	b.sift([]string{full, nulls, insert("typed", id(3), text("a_text", "a\x00b"), value("a_bytes", sqlop.Bytes, ""))}, nil)
	b.expect("SELECT * FROM typed WHERE id = 1", "1|1|65|-32768|2147483647|-9223372036854775808|0.1|1.5e+300|"+
		"123456789012345678901234567890.000000000000000000001||\\x41\x00|2024-03-12 23:15:02.25|2024-03-13|09:15:02.5|"+
		`67e55044-10b1-426f-9247-bb680e5fe0c8|{"a": 1.10}`)
	b.expect("SELECT typeof(a_int), typeof(a_float), typeof(a_text), typeof(a_bytes), hex(a_text) FROM typed",
		"integer|real|text|blob|", "null|null|null|null|", "null|null|text|blob|610062")
}

func sqliteExact(b bed) {
	b.rows("CREATE TABLE numbers (n decimal(30, 10), r real)")
	number := func(column string, kind sqlop.Type, raw string) string {
		return insert("numbers", value(column, kind, raw))
	}
	b.sift([]string{
		number("n", sqlop.Numeric, "19.99"), number("n", sqlop.Numeric, "9007199254740993.0"), number("r", sqlop.BigInt, "12"),
	}, []string{
		number("n", sqlop.Numeric, "0.12345678901234567890"), number("n", sqlop.JSON, "1e-400"),
		number("r", sqlop.BigInt, "9007199254740993"), number("r", sqlop.Float, "NaN"),
	})
	b.expect("SELECT coalesce(n, r) FROM numbers", "19.99", "9007199254740993", "12")
}

func sqliteLocked(b bed) {
	b.rows("CREATE TABLE locked (id int)")
	b.rows("BEGIN IMMEDIATE")
	b.produce(insert("locked", id(1)))
	run := b.start("skip")
	awaitError(run, "locked")
	b.rows("COMMIT")
	run.AwaitRecords(1)
	b.expect("SELECT * FROM locked", "1")
}

func sqlitePaths(b bed) {
	outside := filepath.Join(b.TempDir(), "outside.db")
	if err := os.WriteFile(outside, nil, 0o600); err != nil {
		b.Fatal(err)
	}
	if err := os.Symlink(outside, filepath.Join(b.options.FilesDir, "link.db")); err != nil {
		b.Fatal(err)
	}
	for _, b.url = range []string{"sqlite://" + outside, "sqlite:../outside.db", "sqlite:link.db"} {
		if err := b.start("skip").Wait(); err == nil || !strings.Contains(err.Error(), "outside the node's --files-dir") {
			b.Errorf("%s: the sink ended with %v", b.url, err)
		}
	}
	b.url = "sqlite:absent.db"
	run := b.start("skip")
	awaitError(run, "there is no database")
	if err := run.Stop(); err != nil {
		b.Error(err)
	}
}

// manyShapes has more sets of columns than are remembered.
func manyShapes(b bed) {
	b.rows("CREATE TABLE wide (c0 int, c1 int, c2 int, c3 int, c4 int, c5 int, c6 int, c7 int, c8 int)")
	var records []string
	for set := 1; set < 1<<9; set++ {
		var values []sqlop.Value
		for bit := range 9 {
			if set>>bit&1 == 1 {
				values = append(values, value(fmt.Sprint("c", bit), sqlop.Int, bit))
			}
		}
		records = append(records, insert("wide", values...))
	}
	b.sift(records, nil)
	b.expect("SELECT count(*), sum(c1), sum(c8) FROM wide", "511|256|2048")
}
