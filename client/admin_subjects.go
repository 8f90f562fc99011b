package client

import (
	"context"
	"crypto/rand"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A SchemaVersion is a schema's place in a subject, which is a list of versions from 1.
// Lists of them are by subject, and then by version.
type SchemaVersion struct {
	Subject string
	Version int
	ID      int
	// Deleted means that it is no longer live, though its schema can still be had by ID.
	Deleted bool
}

func schemaVersionOf(v *leatv1.SchemaVersion) SchemaVersion {
	return SchemaVersion{v.GetSubject(), int(v.GetVersion()), int(v.GetSchemaId()), v.GetDeleted()}
}

// SchemaVersions lists the live versions of all subjects whose names have a prefix.
func (a *Admin) SchemaVersions(ctx context.Context, prefix string, options ...SchemaOption) ([]SchemaVersion, error) {
	return a.listVersions(ctx, prefix, options, &leatv1.ListSchemaVersionsRequest{Of: &leatv1.ListSchemaVersionsRequest_SubjectPrefix{SubjectPrefix: prefix}})
}

// SubjectVersions lists a subject's live versions. If it has none, the error is ErrSubjectNotFound.
func (a *Admin) SubjectVersions(ctx context.Context, subject string, options ...SchemaOption) ([]SchemaVersion, error) {
	return a.listVersions(ctx, subject, options, &leatv1.ListSchemaVersionsRequest{Of: &leatv1.ListSchemaVersionsRequest_Subject{Subject: subject}})
}

// SchemaUses lists the live versions that have the schema with an ID.
func (a *Admin) SchemaUses(ctx context.Context, id int, options ...SchemaOption) ([]SchemaVersion, error) {
	narrowed, err := narrowSchemaID(id)
	if err != nil {
		return nil, err
	}
	return a.listVersions(ctx, "", options, &leatv1.ListSchemaVersionsRequest{Of: &leatv1.ListSchemaVersionsRequest_SchemaId{SchemaId: narrowed}})
}

// SchemaReferrers lists the live versions whose schemas refer to a version of a subject.
func (a *Admin) SchemaReferrers(ctx context.Context, subject string, version int, options ...SchemaOption) ([]SchemaVersion, error) {
	narrowed, err := narrowVersion(version)
	if err != nil {
		return nil, err
	}
	return a.listVersions(ctx, subject, options, &leatv1.ListSchemaVersionsRequest{
		Of: &leatv1.ListSchemaVersionsRequest_ReferringTo{ReferringTo: &leatv1.SchemaReference{Subject: subject, Version: narrowed}},
	})
}

func (a *Admin) listVersions(ctx context.Context, subject string, options []SchemaOption, request *leatv1.ListSchemaVersionsRequest) ([]SchemaVersion, error) {
	o, err := newSchemaOptions(subject, "", options)
	if err != nil {
		return nil, err
	}
	request.Deleted = o.deleted
	response, err := query(ctx, a.client, leatv1.AdminClient.ListSchemaVersions, request)
	return convert(response.GetVersions(), schemaVersionOf), err
}

// DeleteSubject deletes a subject's live versions or, with AtVersion, one of them, and
// returns their numbers. Their schemas can still be had by ID, so records stay readable.
func (a *Admin) DeleteSubject(ctx context.Context, subject string, options ...SchemaOption) (versions []int, err error) {
	return a.deleteVersions(ctx, subject, options, false)
}

// PurgeSubject forgets what DeleteSubject has deleted. A schema goes with its last
// version, and records that name its ID can then no longer be read.
func (a *Admin) PurgeSubject(ctx context.Context, subject string, options ...SchemaOption) (versions []int, err error) {
	return a.deleteVersions(ctx, subject, options, true)
}

func (a *Admin) deleteVersions(ctx context.Context, subject string, options []SchemaOption, permanent bool) ([]int, error) {
	o, err := newSchemaOptions(subject, "", options)
	if err != nil {
		return nil, err
	}
	response, err := command(ctx, a.client, leatv1.AdminClient.DeleteSchemaVersions,
		&leatv1.DeleteSchemaVersionsRequest{RequestId: rand.Text(), Subject: subject, Version: o.version, Permanent: permanent})
	return recast[int](response.GetVersions()), err
}
