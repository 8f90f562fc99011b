package client

import (
	"cmp"
	"context"
	"crypto/rand"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Schema is an Avro schema in the cluster's registry.
type Schema struct {
	// ID is the same under every subject, and only an import can pass it to another schema.
	ID int
	// Text is JSON.
	Text       string
	References []SchemaReference
	// Dependencies are the texts of all that it refers to, however indirectly, deepest
	// first. FindSchema leaves them out.
	Dependencies []string
	// Subject and Version are set if it was asked for by subject.
	Subject string
	Version int
}

// A SchemaReference says which version of which subject defines the type with a full name.
type SchemaReference struct {
	Name, Subject string
	Version       int
}

// LatestVersion stands for a subject's highest version.
const LatestVersion = -1

// RegisterSchema makes a schema a subject's next version, or returns the live version that
// has it. An ErrIncompatibleSchema names the field at fault.
func (a *Admin) RegisterSchema(ctx context.Context, subject, text string, options ...SchemaOption) (SchemaVersion, error) {
	o, err := newSchemaOptions(subject, text, options)
	if err != nil {
		return SchemaVersion{}, err
	}
	response, err := command(ctx, a.client, leatv1.AdminClient.RegisterSchema, &leatv1.RegisterSchemaRequest{
		RequestId: rand.Text(), Subject: subject, Schema: o.schema, Normalize: o.normalize, Imported: o.imported, Version: o.version,
	})
	return schemaVersionOf(response.GetVersion()), err
}

// CheckSchema returns a sentence for each incompatibility that RegisterSchema would find.
// With AtVersion, it compares with that version alone.
func (a *Admin) CheckSchema(ctx context.Context, subject, text string, options ...SchemaOption) (problems []string, err error) {
	o, err := newSchemaOptions(subject, text, options)
	if err != nil {
		return nil, err
	}
	response, err := query(ctx, a.client, leatv1.AdminClient.CheckSchema, &leatv1.CheckSchemaRequest{Subject: subject, Schema: o.schema, Version: o.version})
	return response.GetProblems(), err
}

// FindSchema returns the version of a subject that has a schema, or ErrSchemaNotFound.
func (a *Admin) FindSchema(ctx context.Context, subject, text string, options ...SchemaOption) (Schema, error) {
	o, err := newSchemaOptions(subject, text, options)
	if err != nil {
		return Schema{}, err
	}
	response, err := query(ctx, a.client, leatv1.AdminClient.DescribeRegistration,
		&leatv1.DescribeRegistrationRequest{Subject: subject, Schema: o.schema, Normalize: o.normalize, Deleted: o.deleted})
	return schemaOf(response.GetSchema(), response.GetVersion(), nil), err
}

// SchemaByID returns ErrSchemaNotFound unless a version, live or deleted, has the ID.
func (a *Admin) SchemaByID(ctx context.Context, id int) (Schema, error) {
	narrowed, err := narrowSchemaID(id)
	if err != nil {
		return Schema{}, err
	}
	return a.describeSchema(ctx, &leatv1.DescribeSchemaRequest{By: &leatv1.DescribeSchemaRequest_Id{Id: narrowed}})
}

// SchemaByFingerprint finds a schema by the CRC-64-AVRO of its canonical form. Of those
// that share one, it returns the one with the lowest ID.
func (a *Admin) SchemaByFingerprint(ctx context.Context, fingerprint uint64) (Schema, error) {
	return a.describeSchema(ctx, &leatv1.DescribeSchemaRequest{By: &leatv1.DescribeSchemaRequest_Fingerprint{Fingerprint: fingerprint}})
}

// SchemaBySubject returns a version of a subject, which may be LatestVersion.
func (a *Admin) SchemaBySubject(ctx context.Context, subject string, version int, options ...SchemaOption) (Schema, error) {
	o, err := newSchemaOptions(subject, "", options)
	narrowed, badVersion := narrowVersion(version)
	if err := cmp.Or(err, badVersion); err != nil {
		return Schema{}, err
	}
	return a.describeSchema(ctx, &leatv1.DescribeSchemaRequest{
		By: &leatv1.DescribeSchemaRequest_Subject{Subject: subject}, Version: narrowed, Deleted: o.deleted,
	})
}

func (a *Admin) describeSchema(ctx context.Context, request *leatv1.DescribeSchemaRequest) (Schema, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.DescribeSchema, request)
	return schemaOf(response.GetSchema(), response.GetVersion(), response.GetDependencies()), err
}

func schemaOf(s *leatv1.Schema, v *leatv1.SchemaVersion, dependencies []string) Schema {
	schema := Schema{ID: int(s.GetId()), Text: s.GetText(), Dependencies: dependencies, Subject: v.GetSubject(), Version: int(v.GetVersion())}
	for _, r := range s.GetReferences() {
		schema.References = append(schema.References, SchemaReference{r.GetName(), r.GetSubject(), int(r.GetVersion())})
	}
	return schema
}
