package registry

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/leatstream/leat/client"
)

func (r *request) schemaWithID() (client.Schema, error) {
	id, err := r.id()
	if err != nil {
		return client.Schema{}, err
	}
	return r.admin.SchemaByID(r.Context(), id)
}

func getSchema(r *request) (any, error) {
	schema, err := r.schemaWithID()
	schema.ID = 0
	return bodyOf(schema), err
}

func getSchemaText(r *request) (any, error) {
	schema, err := r.schemaWithID()
	return json.RawMessage(schema.Text), err
}

func (r *request) uses() ([]client.SchemaVersion, error) {
	id, err := r.id()
	if err != nil {
		return nil, err
	}
	return r.admin.SchemaUses(r.Context(), id, r.options()...)
}

func listSchemaSubjects(r *request) (any, error) {
	uses, err := r.uses()
	if err != nil {
		return nil, err
	}
	return page(r, subjectsOf(uses))
}

func listSchemaVersions(r *request) (any, error) {
	uses, err := r.uses()
	if err != nil {
		return nil, err
	}
	type use struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	}
	return page(r, convert(uses, func(v client.SchemaVersion) use { return use{v.Subject, v.Version} }))
}

func listSchemas(r *request) (any, error) {
	versions, err := r.admin.SchemaVersions(r.Context(), r.prefix(), r.options()...)
	if err != nil {
		return nil, err
	}
	if r.flag("latestOnly") {
		slices.Reverse(versions)
		versions = slices.CompactFunc(versions, func(a, b client.SchemaVersion) bool { return a.Subject == b.Subject })
		slices.Reverse(versions)
	}
	versions, err = page(r, versions)
	return longList{r, versions}, err
}

// A longList is versions whose schemas are fetched as they are sent, one at a time.
type longList struct {
	request  *request
	versions []client.SchemaVersion
}

// send returns an error only if it has sent nothing. After that, one breaks the response off.
func (l longList) send(w http.ResponseWriter) error {
	label(w)
	sent := false
	for _, version := range l.versions {
		schema, err := l.request.admin.SchemaByID(l.request.Context(), version.ID)
		switch {
		case errors.Is(err, client.ErrSchemaNotFound): // it has been deleted since
			continue
		case err != nil && !sent:
			return err
		case err != nil:
			panic(http.ErrAbortHandler)
		}
		separator := "["
		if sent {
			separator = ","
		}
		schema.Subject, schema.Version, sent = version.Subject, version.Version, true
		if _, err := io.WriteString(w, separator); err != nil || send(w, bodyOf(schema)) != nil {
			panic(http.ErrAbortHandler)
		}
	}
	end := "[]\n"
	if sent {
		end = "]\n"
	}
	_, _ = io.WriteString(w, end) // the caller may have gone
	return nil
}
