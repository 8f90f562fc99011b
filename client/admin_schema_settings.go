package client

import (
	"context"
	"crypto/rand"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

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
