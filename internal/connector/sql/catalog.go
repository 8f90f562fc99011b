package sql

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// maxCatalogBytes bounds the names that are remembered, and with them the prepared statements.
const maxCatalogBytes = 1 << 20

// A table is as the database describes it. Statements are made only of its names, never a record's.
type table struct {
	quoted string
	// columns are by their names, in lower case where case does not matter.
	columns map[string]*column
}

type column struct {
	name string
	// holds is the database's own word for what the column stores.
	holds string
}

// A target is where operations with the same names go.
type target struct {
	table           *table
	columns, unique []*column
}

// A catalog finds the targets of operations, and remembers them.
type catalog struct {
	// stale says that what is remembered is too much, or may be out of date.
	stale   bool
	tables  map[string]*table
	targets map[string]*target
	bytes   int
	key     []byte
}

func (c *catalog) refresh(ctx context.Context, db database) error {
	if c.tables != nil && !c.stale {
		return nil
	}
	*c = catalog{tables: map[string]*table{}, targets: map[string]*target{}}
	return db.forget(ctx)
}

func (c *catalog) target(ctx context.Context, db database, o *sqlop.Operation) (*target, error) {
	c.key = binary.AppendUvarint(appendText(c.key[:0], o.Table), uint64(len(o.Unique)))
	for _, name := range o.Unique {
		c.key = appendText(c.key, name)
	}
	for _, value := range o.Values {
		c.key = appendText(c.key, value.Column)
	}
	if known := c.targets[string(c.key)]; known != nil {
		return known, nil
	}

	found, err := c.table(ctx, db, o.Table)
	if err != nil {
		return nil, err
	}
	t := &target{table: found}
	for _, name := range o.Unique {
		if t.unique, err = found.appendColumn(t.unique, name); err != nil {
			return nil, err
		}
	}
	for _, value := range o.Values {
		if t.columns, err = found.appendColumn(t.columns, value.Column); err != nil {
			return nil, err
		}
	}
	c.targets[string(c.key)] = t
	c.remember(len(c.key))
	return t, nil
}

func (c *catalog) remember(bytes int) {
	const overhead = 4 << 10 // of statements
	c.bytes += overhead + bytes
	c.stale = c.stale || c.bytes > maxCatalogBytes
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func (c *catalog) table(ctx context.Context, db database, name string) (*table, error) {
	if known := c.tables[name]; known != nil {
		return known, nil
	}
	for schema, spelling := range tableSpellings(name) {
		found, err := db.describe(ctx, schema, spelling)
		if err != nil {
			return nil, err
		}
		if found != nil {
			c.tables[strings.Clone(name)] = found
			c.remember(len(name))
			return found, nil
		}
	}
	schema, rest := cutSchema(name)
	return nil, notFound(fmt.Errorf("the database has no table %.140q", name), schema, rest)
}

func (t *table) appendColumn(columns []*column, name string) ([]*column, error) {
	for _, spelling := range spellings(name) {
		found := t.columns[spelling]
		if slices.Contains(columns, found) {
			return nil, badRecord{fmt.Errorf("the column %.64q is given twice", name)}
		}
		if found != nil {
			return append(columns, found), nil
		}
	}
	return nil, notFound(fmt.Errorf("the table %s has no column %.70q", t.quoted, name), name)
}

// statement writes so many rows. It is the same for both databases, but for their placeholders.
func (t *target) statement(rows int, placeholder func(number int) string) string {
	tuples, number := make([]string, rows), 0
	for i := range tuples {
		tuples[i] = "(" + list(t.columns, func(string) string { number++; return placeholder(number) }) + ")"
	}
	text := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", t.table.quoted, list(t.columns, quote), strings.Join(tuples, ","))
	if len(t.unique) == 0 {
		return text
	}
	update := func(name string) string { return quote(name) + "=excluded." + quote(name) }
	return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", text, list(t.unique, quote), list(t.columns, update))
}

func list(columns []*column, item func(name string) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = item(c.name)
	}
	return strings.Join(items, ",")
}
