package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

// A resource is a kind of named thing that a cluster holds.
type resource struct {
	noun   string
	names  lister
	delete func(admin *client.Admin, ctx context.Context, name string) error
}

// newDeleteCommand returns the delete command of a kind of resource.
func newDeleteCommand(a *app, kind resource, short, example string) *cobra.Command {
	cmd := &cobra.Command{Use: "delete NAME...", Short: short, Example: example, ValidArgsFunction: a.completeFrom(kind.names)}
	force := addForceFlag(cmd)
	carryOn := cmd.Flags().BoolP("continue-on-error", "c", false, "go on to the next name after a failure")
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, names []string) error {
		noun := english.PluralWord(len(names), kind.noun, "")
		if err := a.confirmDeletion(ctx, *force, noun+" "+strings.Join(convert(names, strconv.Quote), ", ")); err != nil {
			return err
		}
		failed := 0
		for _, name := range names {
			switch err := kind.delete(admin, ctx, name); {
			case err == nil:
				a.say("%s %q deleted", kind.noun, name)
			case *carryOn && ctx.Err() == nil:
				a.complain(err)
				failed++
			default:
				return err
			}
		}
		if failed > 0 {
			return fmt.Errorf("%d of %d %s could not be deleted", failed, len(names), noun)
		}
		return nil
	})
	return cmd
}
