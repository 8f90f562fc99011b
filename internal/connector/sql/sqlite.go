package sql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/leatstream/leat/internal/connector"
)

// sqliteOptions leave the journal's mode as it is, and make a commit durable in any of them.
const sqliteOptions = "mode=rw&_synchronous=EXTRA&_pragma=fullfsync(1)&_foreign_keys=1&_busy_timeout=1000&_defensive=1"

type sqlite struct {
	pool     *sql.DB
	conn     *sql.Conn
	prepared map[*target]*sql.Stmt
}

// parseSQLiteURL returns the path in sqlite:PATH or sqlite://PATH.
func parseSQLiteURL(text string) (string, error) {
	text, query, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(text, "sqlite:"), "//"), "?")
	path, err := url.PathUnescape(text)
	switch {
	case query != "" && query != "mode=rw" && query != "mode=rwc":
		return "", errors.New("a SQLite URL takes no options; leave out the ? and what follows it")
	case err != nil || path == "" || path == ":memory:" || strings.HasPrefix(path, "file:") || strings.Contains(path, "\x00"):
		return "", errors.New("it must name a file, as in sqlite:readings.db")
	}
	return path, nil
}

func openSQLite(ctx context.Context, files connector.Files, path string) (database, error) {
	root, name, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// SQLite opens files by name, so the root is asked first whether the name stays inside it.
	if info, err := root.Stat(name); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no database %q; create it and its tables", path)
	} else if err != nil {
		return nil, connector.ExplainPath(path, err)
	} else if !info.Mode().IsRegular() {
		return nil, connector.Lasting(fmt.Errorf("%q is not a file; name a SQLite database", path))
	}
	uri := url.URL{Scheme: "file", Path: filepath.Join(root.Name(), name), RawQuery: sqliteOptions}
	pool, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open %q: %w", path, err), pool.Close())
	}
	return &sqlite{pool, conn, map[*target]*sql.Stmt{}}, nil
}

const describeSQLiteTable = `
SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_xinfo(t.name) c
WHERE t.type IN ('table', 'view') AND t.name = ? COLLATE NOCASE AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\'`

func (s *sqlite) describe(ctx context.Context, schema, name string) (*table, error) {
	if schema != "" && schema != "main" {
		return nil, nil
	}
	rows, err := s.conn.QueryContext(ctx, describeSQLiteTable, name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns := map[string]*column{}
	for rows.Next() {
		var columnName, declared string
		if err := rows.Scan(&name, &columnName, &declared); err != nil {
			return nil, err
		}
		columns[fold(columnName)] = &column{name: columnName, holds: affinity(declared)}
	}
	if err := rows.Err(); err != nil || len(columns) == 0 {
		return nil, err
	}
	return &table{quoted: quote(name), columns: columns}, nil
}

func (s *sqlite) commit(ctx context.Context, rows []row) error {
	if _, err := s.conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := s.insert(ctx, rows)
	if err == nil {
		_, err = s.conn.ExecContext(context.WithoutCancel(ctx), "COMMIT")
	}
	if err != nil {
		_, _ = s.conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK") // some failures have rolled back already
	}
	return blameSQLite(err)
}

func (s *sqlite) insert(ctx context.Context, rows []row) (err error) {
	var arguments []any
	for _, r := range rows {
		statement := s.prepared[r.target]
		if statement == nil {
			if statement, err = s.conn.PrepareContext(ctx, r.statement(1, func(int) string { return "?" })); err != nil {
				return err
			}
			s.prepared[r.target] = statement
		}
		arguments = arguments[:0]
		for i, value := range r.values {
			argument, exact := sqliteValue(value, r.columns[i])
			if !exact {
				return badRecord{fmt.Errorf("SQLite would alter %.64q in the column %q; declare the column as TEXT", value.Raw, r.columns[i].name)}
			}
			arguments = append(arguments, argument)
		}
		if _, err := statement.ExecContext(ctx, arguments...); err != nil {
			return err
		}
	}
	return nil
}

func blameSQLite(err error) error {
	if failure, ok := errors.AsType[*driver.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
			return badRecord{err}
		case codes.SQLITE_ERROR:
			return missing{err}
		}
	}
	return err
}

func (s *sqlite) forget(context.Context) (err error) {
	for _, statement := range s.prepared {
		err = errors.Join(err, statement.Close())
	}
	clear(s.prepared)
	return err
}

func (s *sqlite) close() {
	_ = errors.Join(s.forget(context.Background()), s.conn.Close(), s.pool.Close()) // all that was confirmed is committed
}
