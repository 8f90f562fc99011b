package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/wire"
)

const (
	watchInterval = time.Second
	builtinsHint  = "`leat sm list --builtin` shows those that are built in"
)

func newModuleListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the stored SmartModules, or the built-in ones",
		Example: "  leat sm list -O json\n  leat sm list --builtin",
	}
	filter := cmd.Flags().String("filter", "", "list only those with this `TEXT` in their names")
	builtins := cmd.Flags().Bool("builtin", false, "list the built-in modules, which needs no cluster")
	out := a.addOutputFlag(cmd)
	listStored := a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		modules, err := admin.Modules(ctx)
		if err != nil {
			return err
		}
		modules = slices.DeleteFunc(modules, func(m client.Module) bool { return !strings.Contains(m.Name, *filter) })
		if len(modules) > 0 && out.format == "table" && isTerminal(a.stdout) {
			defer a.say("\n%s.", builtinsHint)
		}
		return printModules(out, convert(modules, newModuleRow))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*builtins {
			return listStored(cmd, args)
		}
		found := slices.DeleteFunc(builtin.All(), func(b builtin.Builtin) bool { return !strings.Contains(b.Name, *filter) })
		return printList(out, convert(found, func(b builtin.Builtin) builtinRow { return builtinRow(describeBuiltin(b)) }), "No smartmodules found")
	}
	return cmd
}

func printModules(out *printer, rows []moduleRow) error {
	return printList(out, rows, "No smartmodules found; "+builtinsHint)
}

func newModuleWatchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "watch", Short: "List the stored SmartModules, and again whenever they change", Example: "  leat sm watch"}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		ctx, stop := whileRead(ctx, a.stdout)
		defer stop()
		if err := watchModules(ctx, admin, out); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return cmd
}

func watchModules(ctx context.Context, admin *client.Admin, out *printer) error {
	var shown []moduleRow
	for {
		modules, err := admin.Modules(ctx)
		if err != nil {
			return err
		}
		if rows := convert(modules, newModuleRow); shown == nil || !slices.Equal(rows, shown) {
			if shown != nil && out.format == "yaml" {
				fmt.Fprintln(out.stdout, "---")
			}
			if err := printModules(out, rows); err != nil {
				return err
			}
			shown = rows
		}
		if !wire.Pause(ctx, watchInterval) {
			return ctx.Err()
		}
	}
}

type moduleRow struct {
	Name      string `json:"name" yaml:"name"`
	Kind      string `json:"kind" yaml:"kind"`
	Bytes     int64  `json:"bytes" yaml:"bytes"`
	Stateless bool   `json:"stateless" yaml:"stateless"`
	SHA256    string `json:"sha256" yaml:"sha256"`
}

func newModuleRow(m client.Module) moduleRow {
	return moduleRow{m.Name, m.Kind, m.Size, m.Stateless, m.Hash}
}

func (m moduleRow) cells() []cell {
	return []cell{
		{"SmartModule", m.Name},
		{"Kind", m.Kind},
		{"Size", size(m.Bytes)},
		{"Stateless", m.Stateless},
		{"SHA256", fmt.Sprintf("%.12s", m.SHA256)},
	}
}

type builtinRow moduleDescription

func (b builtinRow) cells() []cell {
	return []cell{
		{"SmartModule", b.Name},
		{"Kind", b.Kind},
		{"Parameters", commaList(convert(b.Params, func(p paramRow) string { return p.Name }))},
		{"Description", b.Description},
	}
}
