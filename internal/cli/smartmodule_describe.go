package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/transform/catalog"
)

func newModuleDescribeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "describe NAME",
		Short:             "Show a stored or built-in SmartModule and its parameters",
		Example:           "  leat sm describe jolt\n  leat sm describe acme/clean -O json",
		ValidArgsFunction: firstArgument(a.completeModules),
	}
	out := a.addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		described, err := a.describeModule(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return out.print(described, func(w io.Writer) {
			writeLabelled(w, described)
			if len(described.Params) > 0 {
				fmt.Fprintln(w)
				writeTable(w, described.Params)
			}
		})
	}
	return cmd
}

// describeModule describes what a chain would run: a stored module before a built-in.
func (a *app) describeModule(ctx context.Context, reference string) (moduleDescription, error) {
	var stored client.Module
	err := a.withClient(ctx, func(ctx context.Context, c *client.Client) (err error) {
		stored, err = c.Admin().Module(ctx, reference)
		return err
	})
	if errors.Is(err, client.ErrModuleNotFound) {
		b, err := catalog.Builtin(reference, err)
		if err != nil {
			return moduleDescription{}, err
		}
		return describeBuiltin(b), nil
	}
	if b, ok := builtin.Find(reference); ok && errors.Is(err, client.ErrUnavailable) {
		return describeBuiltin(b), nil
	}
	params := convert(stored.Params, func(p client.ModuleParam) paramRow { return paramRow(p) })
	return moduleDescription{newModuleRow(stored), false, stored.Description, params}, err
}

func describeBuiltin(b builtin.Builtin) moduleDescription {
	params := convert(b.Params, func(p builtin.Param) paramRow { return paramRow(p) })
	return moduleDescription{moduleRow{Name: b.Name, Kind: string(b.Module.Kind()), Stateless: true}, true, b.Description, params}
}

type moduleDescription struct {
	moduleRow   `yaml:",inline"`
	Builtin     bool       `json:"builtin" yaml:"builtin"`
	Description string     `json:"description" yaml:"description"`
	Params      []paramRow `json:"params" yaml:"params"`
}

func (m moduleDescription) cells() []cell {
	cells := []cell{{"Name", m.Name}, {"Description", orDash(escapedCell(m.Description))}, {"Kind", m.Kind}, {"Stateless", m.Stateless}, {"Built in", m.Builtin}}
	if m.Builtin {
		return cells
	}
	return append(cells, cell{"Size", size(m.Bytes)}, cell{"SHA256", m.SHA256})
}

type paramRow struct {
	Name        string `json:"name" yaml:"name"`
	Description string `json:"description" yaml:"description"`
	Optional    bool   `json:"optional" yaml:"optional"`
}

func (p paramRow) cells() []cell {
	return []cell{{"Parameter", escapedCell(p.Name)}, {"Required", !p.Optional}, {"Description", orDash(escapedCell(p.Description))}}
}
