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
	return convert(response.GetVersions(), func(v int32) int { return int(v) }), err
}

// A Compatibility says which of a subject's schemas must read data written with which.
type Compatibility string

// Backward, the default, has a new schema read the latest version's data, and Forward has
// that version read the new one's. Full is both. The transitive ones go by all live versions.
const (
	CompatibilityNone               Compatibility = "NONE"
	CompatibilityBackward           Compatibility = "BACKWARD"
	CompatibilityBackwardTransitive Compatibility = "BACKWARD_TRANSITIVE"
	CompatibilityForward            Compatibility = "FORWARD"
	CompatibilityForwardTransitive  Compatibility = "FORWARD_TRANSITIVE"
	CompatibilityFull               Compatibility = "FULL"
	CompatibilityFullTransitive     Compatibility = "FULL_TRANSITIVE"
)

// A RegistryMode says which changes a subject takes.
type RegistryMode string

// ModeReadWrite is the default. ModeReadOnlyOverride, on the whole registry, holds even for
// subjects with a mode of their own. In ModeImport every new version names its ID.
const (
	ModeReadWrite        RegistryMode = "READWRITE"
	ModeReadOnly         RegistryMode = "READONLY"
	ModeReadOnlyOverride RegistryMode = "READONLY_OVERRIDE"
	ModeImport           RegistryMode = "IMPORT"
)

// SchemaSettings are what holds for a subject, or for the whole registry.
type SchemaSettings struct {
	Compatibility Compatibility
	Mode          RegistryMode
	// These two are empty where it has no setting of its own.
	OwnCompatibility Compatibility
	OwnMode          RegistryMode
}

// SchemaSettings returns a subject's settings or, for "", the whole registry's.
func (a *Admin) SchemaSettings(ctx context.Context, subject string) (SchemaSettings, error) {
	if err := checkSubjectText(subject); err != nil {
		return SchemaSettings{}, err
	}
	response, err := query(ctx, a.client, leatv1.AdminClient.DescribeSchemaSettings, &leatv1.DescribeSchemaSettingsRequest{Subject: subject})
	return schemaSettingsOf(response), err
}

// SetCompatibility sets the level of a subject, which need not exist yet, or for "" of the
// whole registry. An empty level unsets it.
func (a *Admin) SetCompatibility(ctx context.Context, subject string, level Compatibility) (before SchemaSettings, err error) {
	return a.alterSchemaSettings(ctx, &leatv1.AlterSchemaSettingsRequest{Subject: subject, Compatibility: new(string(level))})
}

// SetRegistryMode is SetCompatibility for the mode. Where there are live versions, ModeImport needs force.
func (a *Admin) SetRegistryMode(ctx context.Context, subject string, mode RegistryMode, force bool) (before SchemaSettings, err error) {
	return a.alterSchemaSettings(ctx, &leatv1.AlterSchemaSettingsRequest{Subject: subject, Mode: new(string(mode)), Force: force})
}

func (a *Admin) alterSchemaSettings(ctx context.Context, request *leatv1.AlterSchemaSettingsRequest) (SchemaSettings, error) {
	if err := checkSubjectText(request.GetSubject()); err != nil {
		return SchemaSettings{}, err
	}
	request.RequestId = rand.Text()
	response, err := command(ctx, a.client, leatv1.AdminClient.AlterSchemaSettings, request)
	return schemaSettingsOf(response.GetBefore()), err
}

func schemaSettingsOf(r *leatv1.DescribeSchemaSettingsResponse) SchemaSettings {
	own, effective := r.GetOwn(), r.GetEffective()
	return SchemaSettings{
		Compatibility(effective.GetCompatibility()), RegistryMode(effective.GetMode()),
		Compatibility(own.GetCompatibility()), RegistryMode(own.GetMode()),
	}
}
