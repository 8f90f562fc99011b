package registry_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
)

func (s *site) franz() *sr.Client {
	c, err := sr.NewClient(sr.URLs(s.url), sr.HTTPClient(s.web))
	s.Must(err)
	return c
}

func wantCode(t *testing.T, err error, want *sr.Error) {
	t.Helper()
	if got, ok := errors.AsType[*sr.ResponseError](err); !ok || got.SchemaError() != want {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestFranzGoUsesTheRegistry(t *testing.T) {
	t.Parallel()
	s := start(t)
	c, ctx := s.franz(), s.Ctx
	user, err := c.CreateSchema(ctx, "a/b", sr.Schema{Schema: record(name)})
	s.Must(err)
	equal(t, user, sr.SubjectSchema{Subject: "a/b", Version: 1, ID: 1, Schema: sr.Schema{Schema: record(name)}})
	team, err := c.CreateSchema(ctx, "teams", sr.Schema{Schema: users, References: []sr.SchemaReference{{Name: "User", Subject: "a/b", Version: 1}}})
	s.Must(err)

	byID, err := c.SchemaByID(ctx, team.ID)
	s.Must(err)
	equal(t, byID, team.Schema)
	found, err := c.LookupSchema(ctx, "teams", team.Schema)
	s.Must(err)
	equal(t, found, team)
	all, err := c.AllSchemas(ctx)
	s.Must(err)
	equal(t, all, []sr.SubjectSchema{user, team})
	referrers, err := c.SchemaReferences(ctx, "a/b", -1)
	s.Must(err)
	equal(t, referrers, []sr.SubjectSchema{team})
	types, err := c.SupportedTypes(ctx)
	s.Must(err)
	equal(t, types, []sr.SchemaType{sr.TypeAvro})

	_, err = c.CreateSchema(ctx, "a/b", sr.Schema{Schema: record(name, age)})
	wantCode(t, err, sr.ErrIncompatibleSchema)
	verdict, err := c.CheckCompatibility(sr.WithParams(ctx, sr.Verbose), "a/b", -1, sr.Schema{Schema: record(name, age)})
	if s.Must(err); verdict.Is || len(verdict.Messages) != 1 {
		t.Fatalf("got the verdict %+v", verdict)
	}
	s.Must(c.SetCompatibility(ctx, sr.SetCompatibility{Level: sr.CompatFullTransitive}, "a/b")[0].Err)
	want := []sr.CompatibilityResult{{Subject: "a/b", Level: sr.CompatFullTransitive}}
	equal(t, c.Compatibility(ctx, "a/b"), want)
	equal(t, c.ResetCompatibility(ctx, "a/b"), want)

	s.Must(c.SetMode(ctx, sr.ModeImport, "copy")[0].Err)
	imported, err := c.CreateSchemaWithIDAndVersion(ctx, "copy", sr.Schema{Schema: `"int"`}, 7, 3)
	s.Must(err)
	equal(t, imported, sr.SubjectSchema{Subject: "copy", Version: 3, ID: 7, Schema: sr.Schema{Schema: `"int"`}})
	s.Must(c.ResetMode(ctx, "copy")[0].Err)

	wantCode(t, c.DeleteSchema(ctx, "a/b", 1, sr.SoftDelete), sr.ErrReferenceExists)
	_, err = c.DeleteSubject(ctx, "teams", sr.HardDelete)
	wantCode(t, err, sr.ErrSubjectNotSoftDeleted)
	for _, how := range []sr.DeleteHow{sr.SoftDelete, sr.HardDelete} {
		deleted, err := c.DeleteSubject(ctx, "teams", how)
		s.Must(err)
		equal(t, deleted, []int{1})
	}
	_, err = c.SchemaByID(ctx, team.ID)
	wantCode(t, err, sr.ErrSchemaNotFound)
}
