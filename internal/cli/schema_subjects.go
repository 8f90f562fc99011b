package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/schemas"
)

func subjectNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	versions, err := admin.SchemaVersions(ctx, "")
	return slices.Compact(convert(versions, func(v client.SchemaVersion) string { return v.Subject })), err
}

func versionOf(ref schemas.Ref) int { return cmp.Or(int(ref.Version), client.LatestVersion) }

func newSchemaListCommand(a *app) *cobra.Command {
	var deleted bool
	all := func(admin *client.Admin, ctx context.Context) ([]client.SchemaVersion, error) {
		if deleted {
			return admin.SchemaVersions(ctx, "", client.IncludeDeleted())
		}
		return admin.SchemaVersions(ctx, "")
	}
	cmd := newListCommand(a, "schemas", all, func(v client.SchemaVersion) versionRow { return versionRow(v) },
		"List every subject's versions, with their IDs", "  leat schema list")
	cmd.Flags().BoolVar(&deleted, "deleted", false, "list deleted versions too")
	return cmd
}

type versionRow struct {
	Subject string `json:"subject" yaml:"subject"`
	Version int    `json:"version" yaml:"version"`
	ID      int    `json:"id" yaml:"id"`
	Deleted bool   `json:"deleted" yaml:"deleted"`
}

func (v versionRow) cells() []cell {
	state := "live"
	if v.Deleted {
		state = "deleted"
	}
	return []cell{{"Subject", v.Subject}, {"Version", v.Version}, {"ID", v.ID}, {"State", state}}
}

func newSchemaGetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "get ID|SUBJECT[:VERSION]",
		Short:             "Print a schema; with -O json or yaml, its ID and references too",
		Example:           "  leat schema get users-value\n  leat schema get users-value:1\n  leat schema get 7 > User3.avsc",
		ValidArgsFunction: firstArgument(a.completeFrom(subjectNames)),
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = withAdminOn(a, schemas.ParseRef, func(ctx context.Context, admin *client.Admin, ref schemas.Ref) (err error) {
		var schema client.Schema
		if ref.Subject == "" {
			schema, err = admin.SchemaByID(ctx, int(ref.ID))
		} else {
			schema, err = admin.SchemaBySubject(ctx, ref.Subject, versionOf(ref))
		}
		if err != nil {
			return err
		}
		var indented bytes.Buffer
		if err := json.Indent(&indented, []byte(schema.Text), "", "  "); err != nil {
			return err
		}
		references := convert(schema.References, func(r client.SchemaReference) referenceRow { return referenceRow(r) })
		return out.print(schemaRow{schema.ID, schema.Subject, schema.Version, schema.Text, references},
			func(w io.Writer) { fmt.Fprintln(w, indented.String()) })
	})
	return cmd
}

type schemaRow struct {
	ID         int            `json:"id" yaml:"id"`
	Subject    string         `json:"subject,omitempty" yaml:"subject,omitempty"`
	Version    int            `json:"version,omitempty" yaml:"version,omitempty"`
	Schema     string         `json:"schema" yaml:"schema"`
	References []referenceRow `json:"references" yaml:"references"`
}

type referenceRow struct {
	Name    string `json:"name" yaml:"name"`
	Subject string `json:"subject" yaml:"subject"`
	Version int    `json:"version" yaml:"version"`
}

func newSchemaCompatibilityCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compatibility [SUBJECT]",
		Short: "Print or set the compatibility level of a subject, or of the whole registry",
		Example: `  leat schema compatibility users-value --set full-transitive
  leat schema compatibility`,
		ValidArgsFunction: firstArgument(a.completeFrom(subjectNames)),
	}
	var level string
	addChoiceFlag(cmd, "set", "", "set this `LEVEL`: none, backward, forward or full, or one of those three with -transitive",
		func(choice string) { level = choice },
		"NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE")
	unset := cmd.Flags().Bool("unset", false, "go back to the registry's level, or to BACKWARD")
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if err := atMostOne(cmd, "set", "unset"); err != nil {
			return err
		} else if slices.Contains(args, "") {
			return usageErrorf("SUBJECT is empty; leave it out for the whole registry")
		}
		return nil
	}
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
		subject := cmp.Or(args...)
		if level != "" || *unset {
			if _, err := admin.SetCompatibility(ctx, subject, client.Compatibility(level)); err != nil {
				return err
			}
		}
		settings, err := admin.SchemaSettings(ctx, subject)
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, settings.Compatibility)
		}
		return err
	})
	return cmd
}

func newSchemaDeleteCommand(a *app) *cobra.Command {
	var permanent bool
	subjects := resource{noun: "subject", names: subjectNames, delete: func(admin *client.Admin, ctx context.Context, name string) error {
		return deleteSubject(ctx, admin, name, permanent)
	}}
	cmd := newDeleteCommand(a, subjects, "Delete subjects or single versions; their IDs go on working",
		"  leat schema delete users-value\n  leat schema delete users-value:2 --permanent")
	cmd.Use = "delete SUBJECT[:VERSION]..."
	cmd.Flags().BoolVar(&permanent, "permanent", false, "forget the schemas too, so that records written with them can no longer be read")
	return cmd
}

func deleteSubject(ctx context.Context, admin *client.Admin, name string, permanent bool) error {
	ref, err := schemas.ParseRef(name)
	if err != nil {
		return usageError{err}
	}
	subject := cmp.Or(ref.Subject, name) // an ID cannot be deleted, so a number is a subject
	var options []client.SchemaOption
	if subject != name {
		options = append(options, client.AtVersion(versionOf(ref)))
	}
	deleted, err := admin.DeleteSubject(ctx, subject, options...)
	switch {
	case !permanent && errors.Is(err, client.ErrAlreadyDeleted):
		return advise(err, "pass --permanent for that")
	case !permanent || err != nil && !errors.Is(err, client.ErrAlreadyDeleted):
		return err
	case subject != name && err == nil:
		options = []client.SchemaOption{client.AtVersion(deleted[0])} // "latest" has moved
	}
	_, err = admin.PurgeSubject(ctx, subject, options...)
	return err
}
