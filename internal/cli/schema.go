package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
)

func newSchemaCommand(a *app) *cobra.Command {
	return group("schema", "Register, show, check and delete Avro schemas",
		newSchemaCreateCommand(a), newSchemaListCommand(a), newSchemaGetCommand(a),
		newSchemaCheckCommand(a), newSchemaCompatibilityCommand(a), newSchemaDeleteCommand(a))
}

func newSchemaCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create SUBJECT",
		Short: "Register a schema as a subject's next version, and print its ID",
		Long: `Register a schema as a subject's next version, and print its ID. It must be compatible with the
subject's earlier versions. If the subject has the schema already, only a new --id adds a version.`,
		Example: `  leat schema create users-value -f User.avsc
  leat schema create user3 -f User3.avsc --id 7
  leat schema create orders-value -f Order.avsc --reference shop.Address=address:2`,
	}
	file := a.addSchemaFileFlags(cmd)
	cmd.Flags().Var(optionFlag(&file.options, parseCount, client.SchemaID), "id", "give the schema this `ID`, such as the one that it has in another registry")
	cmd.RunE = file.run(func(ctx context.Context, admin *client.Admin, subject, text string) error {
		version, err := admin.RegisterSchema(ctx, subject, text, file.options...)
		if err != nil {
			return err
		}
		a.say("schema %d is version %d of subject %q", version.ID, version.Version, subject)
		_, err = fmt.Fprintln(a.stdout, version.ID)
		return err
	})
	return cmd
}

func newSchemaCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check SUBJECT",
		Short:   "Fail unless a schema is compatible with a subject's versions",
		Example: "  leat schema check users-value -f User.avsc",
	}
	file := a.addSchemaFileFlags(cmd)
	cmd.RunE = file.run(func(ctx context.Context, admin *client.Admin, subject, text string) error {
		problems, err := admin.CheckSchema(ctx, subject, text, file.options...)
		if err != nil {
			return err
		} else if len(problems) > 0 {
			return fmt.Errorf("the schema is incompatible with subject %q: %s", subject, strings.Join(problems, "; "))
		}
		switch _, err := admin.SubjectVersions(ctx, subject); {
		case errors.Is(err, client.ErrSubjectNotFound):
			a.say("the schema is valid, and subject %q has no versions, so any is compatible", subject)
		case err != nil:
			return err
		default:
			a.say("the schema is compatible with subject %q", subject)
		}
		return nil
	})
	return cmd
}

// A schemaFile is what the flags say of a schema that a command is given.
type schemaFile struct {
	*app
	path    string
	options []client.SchemaOption
}

func (a *app) addSchemaFileFlags(cmd *cobra.Command) *schemaFile {
	f := &schemaFile{app: a}
	cmd.ValidArgsFunction = firstArgument(a.completeFrom(subjectNames))
	cmd.Flags().VarP(parsed(&f.path, parseText), "file", "f", "the `FILE` with the schema's JSON, or - for standard input")
	cmd.Flags().Var(each(parseReference, func(r client.SchemaReference) { f.options = append(f.options, client.References(r)) }),
		"reference", "where a type that the schema uses is registered, as `NAME=SUBJECT[:VERSION]`; repeatable")
	return f
}

func parseReference(text string) (client.SchemaReference, error) {
	name, place, _ := strings.Cut(text, "=")
	ref, err := schemas.ParseRef(place)
	if name == "" || err != nil || ref.Subject == "" {
		return client.SchemaReference{}, fmt.Errorf("%q is not NAME=SUBJECT[:VERSION]", text)
	}
	return client.SchemaReference{Name: name, Subject: ref.Subject, Version: versionOf(ref)}, nil
}

// run returns a RunE that reads the file before it connects.
func (f *schemaFile) run(action func(ctx context.Context, admin *client.Admin, subject, text string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := require(cmd, "file"); err != nil {
			return err
		}
		text, err := f.read(cmd.Context())
		if err != nil {
			return err
		}
		return f.withAdmin(func(ctx context.Context, admin *client.Admin, args []string) error {
			return action(ctx, admin, args[0], text)
		})(cmd, args)
	}
}

func (f *schemaFile) read(ctx context.Context) (string, error) {
	in, done, err := f.openInput(ctx, f.path)
	if err != nil {
		return "", err
	}
	defer done()
	text, err := io.ReadAll(io.LimitReader(in, avro.MaxSchemaSize+1))
	if len(text) > avro.MaxSchemaSize {
		return "", avro.ErrSchemaTooLarge
	}
	return string(text), err
}
