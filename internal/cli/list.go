package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

// newListCommand returns a command that prints a row for each item that all finds.
func newListCommand[Item any, Row row](a *app, plural string, all func(*client.Admin, context.Context) ([]Item, error), rowOf func(Item) Row,
	short, example string,
) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: short, Example: example}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		items, err := all(admin, ctx)
		if err != nil {
			return err
		}
		return printList(out, convert(items, rowOf), "No "+plural+" found")
	})
	return cmd
}
