package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

// maxBodyBytes has room for the longest schema, escaped, and its references.
const maxBodyBytes = 4 << 20

// A request ignores the parameters and members that it does not know, since clients send many.
type request struct {
	*http.Request
	admin   *client.Admin
	query   url.Values
	body    io.Reader
	subject string // empty on a path without one
}

// flag also reads Python's "True".
func (r *request) flag(name string) bool { return strings.EqualFold(r.query.Get(name), "true") }

// deletedOnly has two spellings: the server's, and that of Confluent's Python client.
func (r *request) deletedOnly() bool { return r.flag("deletedOnly") || r.flag("deleted_only") }

// options are what the query asks of a lookup or a list.
func (r *request) options() (options []client.SchemaOption) {
	if r.flag("deleted") || r.deletedOnly() {
		options = append(options, client.IncludeDeleted())
	}
	if r.flag("normalize") {
		options = append(options, client.Normalized())
	}
	return options
}

// prefix drops the marks for all contexts and for the default one, which is the only one.
func (r *request) prefix() string {
	return strings.TrimPrefix(strings.TrimPrefix(r.query.Get("subjectPrefix"), ":*:"), ":.:")
}

func (r *request) version() (int, error) {
	text := r.PathValue("version")
	if strings.EqualFold(text, "latest") || text == "-1" {
		return client.LatestVersion, nil
	}
	version, err := strconv.ParseInt(text, 10, 32)
	if err != nil || version < 1 {
		return 0, invalidVersion.errorf(`%.40q is not a version: give a number from 1, or "latest"`, text)
	}
	return int(version), nil
}

func (r *request) id() (int, error) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return 0, noSchema.errorf("schema %.40q not found: an ID is a number", r.PathValue("id"))
	}
	return id, nil
}

// page returns the part of a list that offset and limit pick. A limit below zero is none.
func page[T any](r *request, items []T) ([]T, error) {
	offset, err := r.number("offset", 0)
	if err != nil {
		return nil, err
	}
	limit, err := r.number("limit", -1)
	if items = items[min(max(offset, 0), len(items)):]; limit >= 0 {
		items = items[:min(limit, len(items))]
	}
	return items, err
}

func (r *request) number(name string, absent int) (int, error) {
	text := r.query.Get(name)
	if text == "" {
		return absent, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, wire.Invalid.Errorf("%s must be a whole number, not %.40q", name, text)
	}
	return n, nil
}

// decode reads the body as JSON, whatever its Content-Type says.
func (r *request) decode(into any) error {
	text, err := io.ReadAll(io.LimitReader(r.body, maxBodyBytes+1))
	switch {
	case wire.Passing(err):
		return err
	case err != nil:
		return wire.Invalid.Errorf("the body cannot be read: %v", err)
	case len(text) > maxBodyBytes:
		return wire.TooLarge.Errorf("the body is over the limit of %d bytes", maxBodyBytes)
	case !utf8.Valid(text):
		return wire.Invalid.Errorf("the body is not UTF-8 text")
	}
	err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field == "schema" {
		return invalidSchema.errorf(`"schema" must be a string that holds the schema's JSON`)
	} else if ok {
		return wire.Invalid.Errorf("the body has a JSON %.40s, before byte %d, where this request takes none", wrong.Value, wrong.Offset)
	} else if err != nil {
		return wire.Invalid.Errorf("the body is not JSON: %v", err)
	}
	return nil
}

// schema reads the body, and returns the options that it and the query ask for.
func (r *request) schema() (body schemaBody, options []client.SchemaOption, err error) {
	switch err := r.decode(&body); {
	case err != nil:
		return body, nil, err
	case body.Type != "" && body.Type != "AVRO":
		return body, nil, invalidSchema.errorf("this registry holds only Avro schemas, and none of type %.40q", body.Type)
	case body.Schema == "":
		return body, nil, invalidSchema.errorf(`the body has no schema: send {"schema": "the schema's JSON, as a string"}`)
	}
	references := convert(body.References, func(r reference) client.SchemaReference { return client.SchemaReference(r) })
	return body, append(r.options(), client.References(references...)), nil
}
