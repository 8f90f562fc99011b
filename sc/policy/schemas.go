package policy

import (
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// The bounds on the schema registry, which every controller keeps in memory.
const (
	// MaxSchemaBytes bounds a compact text with its list of references, which go in one transaction.
	MaxSchemaBytes   = 384 << 10
	MaxRegistryBytes = 64 << 20
	// MaxVersions bounds those of all subjects, and MaxSubjectVersions those of one. Deleted ones count.
	MaxVersions        = 50_000
	MaxSubjectVersions = 1000
	// MaxReferences bounds the schemas that one refers to, however indirectly.
	MaxReferences = 200
	// MaxChosenNumber bounds an ID or a version that a caller names, and leaves room for those after it.
	MaxChosenNumber = 2_000_000_000
)

// DescribeSchema finds a schema, and the texts that it takes to parse it.
func DescribeSchema(r store.Reader, req *leatv1.DescribeSchemaRequest) (resp *leatv1.DescribeSchemaResponse, err error) {
	resp = new(leatv1.DescribeSchemaResponse)
	id := req.GetId()
	switch req.GetBy().(type) {
	case *leatv1.DescribeSchemaRequest_Fingerprint:
		names := schemaPrints.Names(r, printName(req.GetFingerprint()), 1)
		if len(names) == 0 {
			return nil, wire.SchemaNotFound.Errorf("no schema has the fingerprint %016x: register it with `leat schema create`", req.GetFingerprint())
		}
		found, _ := schemaPrints.Get(r, names[0])
		id = found.GetValue()
	case *leatv1.DescribeSchemaRequest_Subject:
		if resp.Version, err = findVersion(r, req.GetSubject(), req.GetVersion(), req.GetDeleted()); err != nil {
			return nil, err
		}
		id = resp.Version.GetSchemaId()
	}
	if resp.Schema, err = schemaByID(r, id); err != nil {
		return nil, err
	}
	resp.Dependencies, err = dependencies(r, resp.Schema)
	return resp, err
}

func schemaByID(r store.Reader, id int32) (*leatv1.Schema, error) {
	schema, ok := schemas.Get(r, schemaName(id))
	if !ok {
		return nil, wire.SchemaNotFound.Errorf("schema %d not found: `leat schema list` shows the IDs", id)
	}
	return schema, nil
}

// dependencies returns the texts that a schema refers to, however indirectly, deepest first.
func dependencies(r store.Reader, schema *leatv1.Schema) (texts []string, err error) {
	seen, size := map[int32]bool{}, len(schema.GetText())
	var visit func(*leatv1.Schema) error
	visit = func(referrer *leatv1.Schema) error {
		for _, reference := range referrer.GetReferences() {
			version, _ := schemaVersions.Get(r, versionName(reference.GetSubject(), reference.GetVersion()))
			if seen[version.GetSchemaId()] {
				continue
			}
			seen[version.GetSchemaId()] = true
			referred, err := schemaByID(r, version.GetSchemaId())
			if err != nil {
				return err
			}
			if size += len(referred.GetText()); size > avro.MaxSchemaSize {
				return wire.TooLarge.Errorf("%v", avro.ErrSchemaTooLarge)
			}
			if len(seen) > MaxReferences {
				return errTooManyReferences
			}
			if err := visit(referred); err != nil {
				return err
			}
			if !slices.Contains(texts, referred.GetText()) { // an import can give one text two IDs
				texts = append(texts, referred.GetText())
			}
		}
		return nil
	}
	err = visit(schema)
	return texts, err
}

var errTooManyReferences = wire.TooLarge.Errorf("a schema may refer to %d others, counting those that they refer to", MaxReferences)

// ListSchemaVersions returns the versions that a request picks, by subject and then by number.
func ListSchemaVersions(r store.Reader, req *leatv1.ListSchemaVersionsRequest) ([]*leatv1.SchemaVersion, error) {
	var found []*leatv1.SchemaVersion
	switch of := req.GetOf().(type) {
	case *leatv1.ListSchemaVersionsRequest_Subject:
		return subjectVersions(r, of.Subject, req.GetDeleted())
	case *leatv1.ListSchemaVersionsRequest_SchemaId:
		if _, err := schemaByID(r, of.SchemaId); err != nil {
			return nil, err
		}
		found = usesOf(r, of.SchemaId, "")
	case *leatv1.ListSchemaVersionsRequest_ReferringTo:
		version, err := findVersion(r, of.ReferringTo.GetSubject(), of.ReferringTo.GetVersion(), true)
		if err != nil {
			return nil, err
		}
		found = referrersOf(r, version)
		slices.SortFunc(found, func(a, b *leatv1.SchemaVersion) int { return strings.Compare(nameOfVersion(a), nameOfVersion(b)) })
	default:
		if !strings.Contains(req.GetSubjectPrefix(), subjectEnd) {
			found = schemaVersions.List(r, req.GetSubjectPrefix())
		}
	}
	return visible(found, req.GetDeleted()), nil
}

// usesOf returns the versions that have a schema, and whose names have a prefix.
func usesOf(r store.Reader, id int32, prefix string) (uses []*leatv1.SchemaVersion) {
	for _, name := range schemaUses.Names(r, schemaName(id)+prefix, -1) {
		version, _ := schemaVersions.Get(r, strings.TrimPrefix(name, schemaName(id)))
		uses = append(uses, version)
	}
	return uses
}

func referrersOf(r store.Reader, version *leatv1.SchemaVersion) (referrers []*leatv1.SchemaVersion) {
	for _, id := range schemaReferrers.List(r, nameOfVersion(version)) {
		referrers = append(referrers, usesOf(r, id.GetValue(), "")...)
	}
	return referrers
}
