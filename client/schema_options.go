package client

import (
	"cmp"
	"math"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A SchemaOption adjusts a call on the schema registry.
type SchemaOption func(*schemaOptions) error

type schemaOptions struct {
	schema                       *leatv1.Schema
	version                      int32
	normalize, imported, deleted bool
}

// References says where the types that a schema uses, and does not define, are registered.
func References(references ...SchemaReference) SchemaOption {
	return func(o *schemaOptions) error {
		for _, r := range references {
			version, err := narrowVersion(r.Version)
			if err != nil || !utf8.ValidString(r.Name) || !utf8.ValidString(r.Subject) {
				return wire.InvalidSchema.Errorf("the reference %.200q names no version of a subject", r.Name)
			}
			o.schema.References = append(o.schema.References, &leatv1.SchemaReference{Name: r.Name, Subject: r.Subject, Version: version})
		}
		return nil
	}
}

// SchemaID has RegisterSchema give the schema this ID, or fail. It takes an admin.
func SchemaID(id int) SchemaOption {
	return func(o *schemaOptions) error {
		if id < 1 || id > math.MaxInt32 {
			return wire.Invalid.Errorf("a schema's ID is from 1 to %d, and cannot be %d", math.MaxInt32, id)
		}
		o.schema.Id = int32(id)
		return nil
	}
}

// Imported has RegisterSchema copy a schema from another registry, unchecked for compatibility.
// It needs SchemaID and a subject in ModeImport, and AtVersion may choose the version.
func Imported() SchemaOption {
	return func(o *schemaOptions) error { o.imported = true; return nil }
}

// AtVersion names the version that CheckSchema compares with, or that an import makes.
func AtVersion(version int) SchemaOption {
	return func(o *schemaOptions) (err error) { o.version, err = narrowVersion(version); return err }
}

// Normalized evens a schema's text out first, so that the order of properties makes no new schema.
func Normalized() SchemaOption {
	return func(o *schemaOptions) error { o.normalize = true; return nil }
}

// IncludeDeleted has a lookup or a list count the versions that are deleted but not purged.
func IncludeDeleted() SchemaOption {
	return func(o *schemaOptions) error { o.deleted = true; return nil }
}

func newSchemaOptions(subject, text string, options []SchemaOption) (schemaOptions, error) {
	o, err := schemaOptions{schema: &leatv1.Schema{Text: text}}, checkSubjectText(subject)
	if !utf8.ValidString(text) {
		return o, wire.InvalidSchema.Errorf("the schema is not UTF-8 text")
	}
	for _, option := range options {
		err = cmp.Or(err, option(&o))
	}
	return o, err
}

// checkSubjectText refuses what protobuf cannot carry. The controller checks the rest.
func checkSubjectText(subject string) error {
	if !utf8.ValidString(subject) {
		return wire.InvalidSubject.Errorf("subject %.200q is not UTF-8 text", subject)
	}
	return nil
}

func narrowSchemaID(id int) (int32, error) {
	if id < 1 || id > math.MaxInt32 {
		return 0, wire.SchemaNotFound.Errorf("schema %d not found: IDs are from 1 to %d", id, math.MaxInt32)
	}
	return int32(id), nil
}

func narrowVersion(version int) (int32, error) {
	if version != LatestVersion && (version < 1 || version > math.MaxInt32) {
		return 0, wire.Invalid.Errorf("there is no version %d: versions count from 1", version)
	}
	return int32(version), nil
}
