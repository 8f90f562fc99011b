package registry

import (
	"encoding/json"
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

func listSubjects(r *request) (any, error) {
	versions, err := r.admin.SchemaVersions(r.Context(), r.prefix(), r.options()...)
	if err != nil {
		return nil, err
	}
	if r.deletedOnly() {
		live := map[string]bool{}
		for _, v := range versions {
			live[v.Subject] = live[v.Subject] || !v.Deleted
		}
		versions = slices.DeleteFunc(versions, func(v client.SchemaVersion) bool { return live[v.Subject] })
	}
	return page(r, subjectsOf(versions))
}

func subjectsOf(versions []client.SchemaVersion) []string {
	return slices.Compact(convert(versions, func(v client.SchemaVersion) string { return v.Subject }))
}

func listVersions(r *request) (any, error) {
	versions, err := r.admin.SubjectVersions(r.Context(), r.subject, r.options()...)
	if err != nil {
		return nil, err
	}
	if r.deletedOnly() {
		versions = slices.DeleteFunc(versions, func(v client.SchemaVersion) bool { return !v.Deleted })
	}
	return page(r, convert(versions, func(v client.SchemaVersion) int { return v.Version }))
}

func register(r *request) (any, error) {
	body, options, err := r.schema()
	if err != nil {
		return nil, err
	}
	// Clients write zero or -1 for none.
	if body.ID > 0 {
		options = append(options, client.SchemaID(body.ID), client.Imported())
	}
	if body.Version > 0 {
		options = append(options, client.AtVersion(body.Version))
	}
	version, err := r.admin.RegisterSchema(r.Context(), r.subject, body.Schema, options...)
	return map[string]int{"id": version.ID}, notPermitted.standsFor(wire.Invalid, err)
}

func lookUp(r *request) (any, error) {
	body, options, err := r.schema()
	if err != nil {
		return nil, err
	}
	schema, err := r.admin.FindSchema(r.Context(), r.subject, body.Schema, options...)
	return bodyOf(schema), err
}

func check(r *request) (any, error) {
	body, options, err := r.schema()
	if err != nil {
		return nil, err
	}
	if r.PathValue("version") != "" {
		version, err := r.version()
		if err != nil {
			return nil, err
		}
		options = append(options, client.AtVersion(version))
	}
	problems, err := r.admin.CheckSchema(r.Context(), r.subject, body.Schema, options...)
	verdict := map[string]any{"is_compatible": len(problems) == 0}
	if r.flag("verbose") {
		verdict["messages"] = append([]string{}, problems...)
	}
	return verdict, err
}

func (r *request) schemaAtVersion() (client.Schema, error) {
	version, err := r.version()
	if err != nil {
		return client.Schema{}, err
	}
	return r.admin.SchemaBySubject(r.Context(), r.subject, version, r.options()...)
}

func getVersion(r *request) (any, error) {
	schema, err := r.schemaAtVersion()
	return bodyOf(schema), err
}

func getVersionText(r *request) (any, error) {
	schema, err := r.schemaAtVersion()
	return json.RawMessage(schema.Text), err
}

func listReferrers(r *request) (any, error) {
	schema, err := r.schemaAtVersion()
	if err != nil {
		return nil, err
	}
	referrers, err := r.admin.SchemaReferrers(r.Context(), r.subject, schema.Version, r.options()...)
	if err != nil {
		return nil, err
	}
	ids := convert(referrers, func(v client.SchemaVersion) int { return v.ID })
	slices.Sort(ids)
	return page(r, slices.Compact(ids))
}

func (r *request) delete(options ...client.SchemaOption) (versions []int, err error) {
	if r.flag("permanent") {
		return r.admin.PurgeSubject(r.Context(), r.subject, options...)
	}
	return r.admin.DeleteSubject(r.Context(), r.subject, options...)
}

func deleteSubject(r *request) (any, error) { return r.delete() }

func deleteVersion(r *request) (any, error) {
	version, err := r.version()
	if err != nil {
		return nil, err
	}
	deleted, err := r.delete(client.AtVersion(version))
	if err != nil {
		return nil, versionDeleted.standsFor(wire.AlreadyDeleted, versionNotDeleted.standsFor(wire.NotDeleted, err))
	}
	return deleted[0], nil
}
