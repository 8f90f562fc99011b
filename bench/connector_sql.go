package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/leatstream/leat/internal/pgtest"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

const (
	// runBytesPerRow gives about 260,000 rows to the default of -bytes.
	runBytesPerRow = 16 << 10
	upsertKeys     = 10_000
	// oneInsertShare is how many times fewer rows are written one at a time.
	oneInsertShare = 50

	createOrders = "CREATE TABLE orders (id bigint PRIMARY KEY, seq bigint, customer text, total double precision)"
	insertOrder  = "INSERT INTO orders (id, seq, customer, total) VALUES ($1, $2, $3, $4)"
	upsertOrder  = insertOrder + " ON CONFLICT (id) DO UPDATE SET id = $1, seq = $2, customer = $3, total = $4"
)

// A sqlJob writes a row for each order. With upsert, their IDs go round upsertKeys.
type sqlJob struct {
	database string
	upsert   bool
}

func (l *lab) sqlSinks() (all []scenario) {
	rows := l.runBytes / runBytesPerRow
	for _, job := range []sqlJob{{"postgres", false}, {"postgres", true}, {"sqlite", false}, {"sqlite", true}} {
		name := "connector/sql/" + job.database + map[bool]string{false: "/insert", true: "/upsert"}[job.upsert]
		all = append(all, scenario{
			rows: []row{{name: name, unit: recordsPerSecond, baseline: "one INSERT each"}},
			trials: []trial{
				{leatColumn, l.ratesOf(smallSynced.size, rows, job.sink)},
				{baselineColumn, l.ratesOf(smallSynced.size, rows/oneInsertShare, job.oneInsertEach)},
			},
		})
	}
	return append(all, l.targetDown("connector/sql", 10*rows, sqlTargetDown))
}

// A sqlRow has the table's columns. Its total is a whole number, so that sums are exact.
type sqlRow struct {
	id, seq  int64
	customer string
	total    float64
}

func (j sqlJob) rows(orders series) []sqlRow {
	rows := make([]sqlRow, orders.count())
	for seq := range rows {
		row := &rows[seq]
		if seq < len(orders.pool) {
			entry := mustDecode[cartEntry](orders.pool[seq])
			row.customer, row.total = entry.User, float64(entry.ID)
		} else {
			*row = rows[seq-len(orders.pool)]
		}
		if row.id, row.seq = int64(seq), int64(seq); j.upsert {
			row.id %= upsertKeys
		}
	}
	return rows
}

// operations returns the records that have a sink write the rows.
func (j sqlJob) operations(rows []sqlRow) series {
	operation := sqlop.Operation{Table: "orders", Values: []sqlop.Value{
		{Column: "id", Type: sqlop.BigInt}, {Column: "seq", Type: sqlop.BigInt},
		{Column: "customer", Type: sqlop.Text}, {Column: "total", Type: sqlop.DoublePrecision},
	}}
	if j.upsert {
		operation.Unique = []string{"id"}
	}
	const limit = 256
	records := series{rounds: 1}
	for _, row := range rows {
		for i, value := range []any{row.id, row.seq, row.customer, row.total} {
			operation.Values[i].Raw = fmt.Sprint(value)
		}
		record, _ := operation.Append(make([]byte, 0, limit), 2*limit) // no row is that long
		records.pool = append(records.pool, record)
	}
	return records
}

// withTable gives work an empty table, and the URL that leads a sink to it.
func (j sqlJob) withTable(ctx context.Context, t *trip, work func(db *sql.DB, url string) (time.Duration, error)) (time.Duration, error) {
	path := filepath.Join(t.dir, "orders.db")
	// In WAL mode a commit is one sync, which is the best case for one INSERT each.
	driver, source, url := "sqlite", path+"?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=10000", "sqlite:"+path
	if j.database == "postgres" {
		server, err := pgtest.New(ctx, t.dataRoot)
		if err != nil {
			return 0, err
		}
		defer server.Close()
		driver, source, url = "pgx", server.URL(), server.URL()
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, createOrders); err != nil {
		return 0, err
	}
	return work(db, url)
}

func (j sqlJob) oneInsertEach(ctx context.Context, t *trip) (time.Duration, error) {
	rows := j.rows(t.orders)
	return j.withTable(ctx, t, func(db *sql.DB, _ string) (time.Duration, error) {
		statement, err := db.PrepareContext(ctx, map[bool]string{false: insertOrder, true: upsertOrder}[j.upsert])
		if err = errors.Join(err, t.settle()); err != nil {
			return 0, err
		}
		defer statement.Close()
		return timed(func() error {
			for _, row := range rows {
				if _, err := statement.ExecContext(ctx, row.id, row.seq, row.customer, row.total); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (j sqlJob) sink(ctx context.Context, t *trip) (time.Duration, error) {
	rows := j.rows(t.orders)
	return j.withTable(ctx, t, func(db *sql.DB, url string) (time.Duration, error) {
		last := rows[len(rows)-1]
		elapsed, err := t.timeSink(ctx, j.operations(rows), "sql-sink", sqlParameters(url), func() (found bool, err error) {
			err = db.QueryRowContext(ctx, "SELECT count(*) = 1 FROM orders WHERE id = $1 AND seq = $2", last.id, last.seq).Scan(&found)
			return found, err
		})
		if err != nil {
			return 0, err
		}
		if j.upsert {
			rows = rows[max(len(rows)-upsertKeys, 0):]
		}
		return elapsed, checkTable(ctx, db, rows)
	})
}

func checkTable(ctx context.Context, db *sql.DB, rows []sqlRow) error {
	var got, want struct{ count, seqs, totals float64 }
	for _, row := range rows {
		want.count, want.seqs, want.totals = want.count+1, want.seqs+float64(row.seq), want.totals+row.total
	}
	err := db.QueryRowContext(ctx, "SELECT count(*), sum(seq), sum(total) FROM orders").Scan(&got.count, &got.seqs, &got.totals)
	if err == nil && got != want {
		return fmt.Errorf("the table has %+v, not %+v", got, want)
	}
	return err
}

func sqlParameters(url string) string { return fmt.Sprintf("url: %q, backoff-max: 100ms", url) }

func sqlTargetDown(ctx context.Context, t *trip) (float64, error) {
	postgres, err := pgtest.New(ctx, t.dataRoot)
	if err != nil {
		return 0, err
	}
	defer postgres.Close()
	postgres.Stop()
	var job sqlJob
	backlog := job.operations(job.rows(series{t.orders.pool, 1}))
	backlog.rounds = t.orders.rounds
	return t.peakOfSink(ctx, backlog, "sql-sink", sqlParameters(postgres.URL()))
}
