package sql

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// maxRows is the most that one transaction writes.
const maxRows = 4096

// A database is one connection.
type database interface {
	// describe returns the table with just this name, or nil. The schema may be empty.
	describe(ctx context.Context, schema, name string) (*table, error)
	// commit writes all the rows in order, or none.
	commit(ctx context.Context, rows []row) error
	// forget drops the prepared statements.
	forget(ctx context.Context) error
	close()
}

// A row is a record's values, one for each of its target's columns.
type row struct {
	*target
	values []sqlop.Value
}

// Any error but these two may pass, and is no fault of a record.
type (
	// A badRecord can never be written.
	badRecord struct{ error }
	// A missing table, column, index or partition may yet be made.
	missing struct{ error }
)

// A writer puts records into a database, as many to a transaction as it takes.
type writer struct {
	db      database
	in      connector.Inlet
	timeout time.Duration
	// refuseMissing makes a bad record of one that would wait for something missing.
	refuseMissing bool

	// window is how many records to try next. It halves until a failure has been traced to
	// one record, and doubles with each success, so that a slow table too makes progress.
	window  int
	catalog catalog
	reader  sqlop.Reader
	rows    []row
	values  []sqlop.Value
}

// write confirms or refuses each record, in order.
func (w *writer) write(ctx context.Context, records []client.Record) error {
	for refreshed := false; len(records) > 0; {
		tried, err := w.try(ctx, records[:min(w.window, len(records))])
		_, bad := errors.AsType[badRecord](err)
		_, absent := errors.AsType[missing](err)
		switch {
		case err == nil:
			w.in.Confirm(tried)
			records, w.window = records[tried:], min(2*w.window, maxRows)
		case !bad && !absent:
			return err
		case !refreshed: // the table may have been altered since it was looked up
			w.catalog.stale, refreshed = true, true
		case tried > 1:
			w.window = tried / 2
		case absent && !w.refuseMissing:
			return fmt.Errorf("%w; add what is missing, or set on-missing: refuse", err)
		default:
			if err := w.in.Refuse(ctx, err); err != nil {
				return err
			}
			records = records[1:]
		}
	}
	return nil
}

// try commits the records up to one that it cannot make a row of. It returns how many
// records its success or failure is about.
func (w *writer) try(ctx context.Context, records []client.Record) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	if err := w.catalog.refresh(ctx, w.db); err != nil {
		return 0, err
	}
	w.rows, w.values = w.rows[:0], w.values[:0]
	defer func() { clear(w.values) }()
	var err error
	for i := 0; i < len(records) && err == nil && !w.catalog.stale; i++ {
		err = w.add(ctx, records[i].Value)
	}
	if len(w.rows) > 0 {
		err = w.db.commit(ctx, w.rows)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("a transaction took more than %s; look for a lock on the table, or raise timeout", w.timeout)
	}
	return max(len(w.rows), 1), err
}

func (w *writer) add(ctx context.Context, record []byte) error {
	if record == nil {
		return badRecord{errors.New("a tombstone is not an operation, and no row is ever deleted")}
	}
	operation, err := w.reader.Read(record)
	if err != nil {
		return badRecord{err}
	}
	first := len(w.values)
	for _, value := range operation.Values {
		if value.Raw, err = normalize(value); err != nil {
			return badRecord{err}
		}
		// The reader's text does not last.
		w.values = append(w.values, sqlop.Value{Type: value.Type, Raw: strings.Clone(value.Raw), Null: value.Null})
	}
	target, err := w.catalog.target(ctx, w.db, &operation)
	if err == nil {
		w.rows = append(w.rows, row{target, w.values[first:]})
	}
	return err
}
