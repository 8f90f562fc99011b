package sql

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// maxParameters bounds a statement of several rows. Longer ones are no faster.
const maxParameters = 512

// postgres sends values as text of no type, which the server reads as their columns' types.
type postgres struct {
	conn     *pgconn.PgConn
	prepared map[statementKey]string
	keys     map[string]struct{}
}

type statementKey struct {
	*target
	rows int
}

// The names are compared as text, since the type name would cut them short. Records may not
// write to the server's own tables.
const describeTable = `
SELECT n.nspname, c.relname, a.attname, t.typsend::text
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
WHERE c.relname = $2::text AND c.relkind IN ('r', 'p', 'v', 'f')
AND n.nspname NOT IN ('pg_catalog', 'information_schema')
AND CASE $1::text WHEN '' THEN pg_catalog.pg_table_is_visible(c.oid) ELSE n.nspname = $1::text END`

func (p *postgres) describe(ctx context.Context, schema, name string) (*table, error) {
	result := p.conn.ExecParams(ctx, describeTable, [][]byte{[]byte(schema), []byte(name)}, nil, nil, nil).Read()
	if result.Err != nil || len(result.Rows) == 0 {
		return nil, blamePostgres(result.Err)
	}
	t := &table{quoted: quote(string(result.Rows[0][0])) + "." + quote(name), columns: map[string]*column{}}
	for _, found := range result.Rows {
		// A domain has the send function of its base type.
		t.columns[string(found[2])] = &column{name: string(found[2]), holds: strings.TrimSuffix(string(found[3]), "send")}
	}
	return t, nil
}

// commit sends all its statements at once, which makes one transaction of them.
func (p *postgres) commit(ctx context.Context, rows []row) error {
	var (
		batch      pgconn.Batch
		parameters [][]byte
		formats    []int16
	)
	for len(rows) > 0 {
		count := p.together(rows)
		name, err := p.prepare(ctx, statementKey{rows[0].target, count})
		if err != nil {
			return blamePostgres(err)
		}
		parameters, formats = parameters[:0], formats[:0]
		for _, r := range rows[:count] {
			for i, value := range r.values {
				parameter, format := postgresValue(value, r.columns[i])
				parameters, formats = append(parameters, parameter), append(formats, format)
			}
		}
		batch.ExecPrepared(name, parameters, formats, nil)
		rows = rows[count:]
	}
	return blamePostgres(p.conn.ExecBatch(ctx, &batch).Close())
}

// together is how many of the first rows share a statement: a power of two, so that few
// statements are prepared. One statement cannot upsert a key twice.
func (p *postgres) together(rows []row) int {
	first := rows[0].target
	clear(p.keys)
	count, most := 0, min(len(rows), max(maxParameters/len(first.columns), 1))
	for key := []byte(nil); count < most && rows[count].target == first; count++ {
		if len(first.unique) == 0 {
			continue
		}
		key = key[:0]
		for i, c := range first.columns {
			if slices.Contains(first.unique, c) {
				key = appendText(key, rows[count].values[i].Raw)
			}
		}
		if _, seen := p.keys[string(key)]; seen {
			break
		}
		p.keys[string(key)] = struct{}{}
	}
	return 1 << (bits.Len(uint(count)) - 1)
}

func (p *postgres) prepare(ctx context.Context, key statementKey) (string, error) {
	if name, known := p.prepared[key]; known {
		return name, nil
	}
	name := "leat" + strconv.Itoa(len(p.prepared))
	text := key.statement(key.rows, func(number int) string { return "$" + strconv.Itoa(number) })
	if _, err := p.conn.Prepare(ctx, name, text, nil); err != nil {
		return "", err
	}
	p.prepared[key] = name
	return name, nil
}

func postgresValue(v sqlop.Value, c *column) (parameter []byte, format int16) {
	switch {
	case v.Null:
		return nil, pgtype.TextFormatCode
	case c.holds == "bytea": // as text, its backslashes would be escapes
		return []byte(v.Raw), pgtype.BinaryFormatCode
	case c.holds == "char" && v.Type == sqlop.Char:
		number, _ := strconv.Atoi(v.Raw) // it has been checked
		return []byte{byte(number)}, pgtype.BinaryFormatCode
	}
	return []byte(v.Raw), pgtype.TextFormatCode
}

// blamePostgres tells from an error's SQLSTATE whether the rows caused it.
func blamePostgres(err error) error {
	reply, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	is := func(codes ...string) bool {
		return slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(reply.Code, code) })
	}
	err = fmt.Errorf("PostgreSQL says: %.300s (SQLSTATE %s)", reply.Message, reply.Code)
	switch {
	case is("42501", "42P05", "2200H"), strings.HasPrefix(reply.Routine, "GetNew"):
		return err // no right to write, a pooler's mix-up, or a sequence or the transaction IDs used up
	case is("42"), reply.Routine == "ExecFindPartition":
		return missing{err}
	case is("21", "22", "23", "44", "54", "P0"): // a key twice, a value, a constraint, a view's check, a size, a trigger
		return badRecord{err}
	}
	return err
}

func (p *postgres) forget(ctx context.Context) error {
	for key, name := range p.prepared {
		if err := p.conn.Deallocate(ctx, name); err != nil {
			return err
		}
		delete(p.prepared, key)
	}
	return nil
}

func (p *postgres) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = p.conn.Close(ctx) // all that was confirmed is committed
	select {
	case <-p.conn.CleanupDone(): // a statement that was cut short has been cancelled
	case <-ctx.Done():
	}
}
