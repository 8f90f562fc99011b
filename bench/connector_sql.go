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

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/pgtest"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

const (
	// runBytesPerRow gives about 260,000 rows to the default of -bytes.
	runBytesPerRow = 16 << 10
	upsertKeys     = 10_000
	tablePoll      = 10 * time.Millisecond

	createReadings = "CREATE TABLE readings (id bigint PRIMARY KEY, seq bigint, sensor text, level double precision)"
	insertReading  = "INSERT INTO readings (id, seq, sensor, level) VALUES ($1, $2, $3, $4)"
	upsertReading  = insertReading + " ON CONFLICT (id) DO UPDATE SET id = $1, seq = $2, sensor = $3, level = $4"
)

// A sqlJob writes rows whose IDs go round so many keys.
type sqlJob struct {
	rows, keys int64
	upsert     bool
}

func (j sqlJob) reading(seq int64) []any {
	return []any{seq % j.keys, seq, fmt.Sprint("sensor-", seq%100), float64(seq) / 8}
}

// A sqlTrial is given an empty table, and the URL that leads a sink to it.
type sqlTrial func(ctx context.Context, dir, url string, db *sql.DB) (float64, error)

func (l *lab) sqlSinks() (all []scenario) {
	rows := l.runBytes / runBytesPerRow
	for _, database := range []string{"postgres", "sqlite"} {
		for _, job := range []sqlJob{{rows, rows, false}, {rows, upsertKeys, true}} {
			name := "connector/sql/" + database + map[bool]string{false: "/insert", true: "/upsert"}[job.upsert]
			all = append(all, scenario{
				rows:   []row{{name: name, unit: recordsPerSecond, baseline: "one INSERT each"}},
				trials: []trial{{leatColumn, l.withTable(database, l.timeSQLSink(job))}, {baselineColumn, l.withTable(database, l.oneInsertEach(job))}},
			})
		}
	}
	return append(all, scenario{
		rows:   []row{{name: "connector/sql/memory/target-down", unit: megabytes, baseline: "a tenth of the backlog"}},
		trials: []trial{{leatColumn, l.sqlTargetDown(10 * rows)}, {baselineColumn, l.sqlTargetDown(rows)}},
		once:   true,
	})
}

func (l *lab) withTable(database string, figure sqlTrial) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		path, err := filepath.Abs(filepath.Join(dir, "readings.db"))
		if err != nil {
			return nil, err
		}
		// In WAL mode a commit is one sync, which is the best case for one INSERT each.
		driver, source, url := "sqlite", path+"?_journal_mode=WAL&_synchronous=FULL&_busy_timeout=10000", "sqlite:"+path
		if database == "postgres" {
			server, err := pgtest.New(ctx, l.dataRoot)
			if err != nil {
				return nil, err
			}
			defer server.Close()
			driver, source, url = "pgx", server.URL(), server.URL()
		}
		db, err := sql.Open(driver, source)
		if err != nil {
			return nil, err
		}
		defer db.Close()
		if _, err := db.ExecContext(ctx, createReadings); err != nil {
			return nil, err
		}
		value, err := figure(ctx, dir, url, db)
		return []float64{value}, err
	}
}

func (l *lab) oneInsertEach(job sqlJob) sqlTrial {
	return func(ctx context.Context, _, _ string, db *sql.DB) (float64, error) {
		statement, err := db.PrepareContext(ctx, map[bool]string{false: insertReading, true: upsertReading}[job.upsert])
		if err = errors.Join(err, l.settle()); err != nil {
			return 0, err
		}
		defer statement.Close()
		start, seq := time.Now(), int64(0)
		for ; err == nil && seq < job.rows && time.Since(start) < l.briefly(); seq++ {
			_, err = statement.ExecContext(ctx, job.reading(seq)...)
		}
		return float64(seq) / time.Since(start).Seconds(), err
	}
}

func (l *lab) timeSQLSink(job sqlJob) sqlTrial {
	return func(ctx context.Context, dir, url string, db *sql.DB) (float64, error) {
		return l.withSQLSink(ctx, dir, url, job, func(_ *server, start time.Time) (float64, error) {
			last := job.reading(job.rows - 1)
			for found := 0; found == 0; {
				err := db.QueryRowContext(ctx, "SELECT count(*) FROM readings WHERE id = $1 AND seq = $2", last[:2]...).Scan(&found)
				if err = errors.Join(err, pause(ctx, tablePoll)); err != nil {
					return 0, err
				}
			}
			rate, want := float64(job.rows)/time.Since(start).Seconds(), min(job.rows, job.keys)
			var latest int64
			err := db.QueryRowContext(ctx, "SELECT count(*) FROM readings WHERE seq >= $1", job.rows-want).Scan(&latest)
			if err == nil && latest != want {
				err = fmt.Errorf("the table has %d of the latest %d rows", latest, want)
			}
			return rate, err
		})
	}
}

func (l *lab) sqlTargetDown(rows int64) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		postgres, err := pgtest.New(ctx, l.dataRoot)
		if err != nil {
			return nil, err
		}
		defer postgres.Close()
		postgres.Stop()
		peakMB, err := l.withSQLSink(ctx, dir, postgres.URL(), sqlJob{rows: rows, keys: rows}, func(sink *server, _ time.Time) (float64, error) {
			if err := pause(ctx, l.duration); err != nil {
				return 0, err
			}
			return sink.residentMB(residentPeak)
		})
		return []float64{peakMB}, err
	}
}

// withSQLSink fills a topic, and then runs `leat connector run` on it.
func (l *lab) withSQLSink(ctx context.Context, dir, url string, job sqlJob, figure func(sink *server, start time.Time) (float64, error)) (float64, error) {
	node, err := l.startLeat(ctx, dir, smallSynced)
	if err != nil {
		return 0, err
	}
	defer node.close()
	if err := errors.Join(job.produce(ctx, node), l.settle()); err != nil {
		return 0, err
	}
	start := time.Now()
	sink, err := node.startConnector(ctx, dir, "sql-sink", fmt.Sprintf("url: %q, backoff-max: 100ms", url))
	if err != nil {
		return 0, err
	}
	defer sink.kill()
	return figure(sink, start)
}

func (j sqlJob) produce(ctx context.Context, node *leatNode) error {
	producer, err := node.Client.Producer(ctx, topicName)
	if err != nil {
		return err
	}
	operation := sqlop.Operation{Table: "readings", Values: []sqlop.Value{
		{Column: "id", Type: sqlop.BigInt}, {Column: "seq", Type: sqlop.BigInt},
		{Column: "sensor", Type: sqlop.Text}, {Column: "level", Type: sqlop.DoublePrecision},
	}}
	if j.upsert {
		operation.Unique = []string{"id"}
	}
	var record []byte
	for seq := int64(0); err == nil && seq < j.rows; seq++ {
		for i, value := range j.reading(seq) {
			operation.Values[i].Raw = fmt.Sprint(value)
		}
		if record, err = operation.Append(record[:0], 1<<10); err == nil {
			err = producer.Send(ctx, client.Record{Value: record})
		}
	}
	return errors.Join(err, producer.Close(ctx))
}
