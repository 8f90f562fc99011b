package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

func newSmartModuleCommand(a *app) *cobra.Command {
	cmd := group("smartmodule", "Upload, list and delete SmartModules (sm for short)",
		newModuleNewCommand(a),
		newModuleBuildCommand(a),
		newModuleTestCommand(a),
		newModuleCreateCommand(a),
		newModuleLoadCommand(a),
		newModuleListCommand(a),
		newDeleteCommand(a, modules(), "Delete SmartModules; streams that run them carry on", "  leat sm delete uppercase"),
	)
	cmd.Aliases = []string{"sm", "smart-module"}
	return cmd
}

func modules() resource {
	return resource{
		noun:   "smartmodule",
		delete: (*client.Admin).DeleteModule,
		names: func(ctx context.Context, admin *client.Admin) ([]string, error) {
			modules, err := admin.Modules(ctx)
			return convert(modules, func(module client.Module) string { return module.Name }), err
		},
	}
}

func newModuleCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Upload a compiled SmartModule",
		Example: "  leat sm create uppercase --wasm-file uppercase.wasm",
	}
	upload := addUploadFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return upload.run(a, cmd, args[0]) }
	return cmd
}

func newModuleLoadCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "load",
		Short:   "Upload a compiled SmartModule, named by a flag",
		Example: "  leat sm load --name uppercase --wasm-file uppercase.wasm",
	}
	name := cmd.Flags().String("name", "", "store the module under this `NAME`")
	upload := addUploadFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := require(cmd, "name"); err != nil {
			return err
		}
		return upload.run(a, cmd, *name)
	}
	return cmd
}

type upload struct {
	path               string
	stateless, replace bool
}

func addUploadFlags(cmd *cobra.Command) *upload {
	u := &upload{}
	cmd.Flags().StringVar(&u.path, "wasm-file", "", "the compiled module, a .wasm `FILE`")
	cmd.Flags().BoolVar(&u.stateless, "stateless", false, "declare that it keeps nothing from one record to the next")
	cmd.Flags().BoolVar(&u.replace, "replace", false, "take the place of a module with the same name")
	completeFlag(cmd, "wasm-file", completeWASMFiles())
	return u
}

func completeWASMFiles() cobra.CompletionFunc {
	return cobra.FixedCompletions([]string{"wasm"}, cobra.ShellCompDirectiveFilterFileExt)
}

func (u *upload) run(a *app, cmd *cobra.Command, name string) error {
	if err := require(cmd, "wasm-file"); err != nil {
		return err
	}
	wasm, err := readModule(u.path)
	if err != nil {
		return err
	}
	c, err := a.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer c.Close()

	progress := a.showSpinner("Compiling " + name)
	err = c.Admin().CreateModule(cmd.Context(), name, wasm, u.options()...)
	progress.stop()
	if err == nil {
		a.say("smartmodule %q has been created.", name)
	} else if errors.Is(err, client.ErrInvalidModule) {
		err = fmt.Errorf("%s: %w", u.path, err)
	}
	return err
}

func (u *upload) options() (options []client.ModuleOption) {
	if u.stateless {
		options = append(options, client.Stateless())
	}
	if u.replace {
		options = append(options, client.Replace())
	}
	return options
}

// readModule refuses an empty file, which a Step would take for a stored module's name.
func readModule(path string) ([]byte, error) {
	wasm, err := os.ReadFile(path)
	if err == nil && len(wasm) == 0 {
		return nil, fmt.Errorf("%s is empty, not a WebAssembly module", path)
	}
	return wasm, cannotRead(err)
}

func newModuleListCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the stored SmartModules", Example: "  leat sm list -O json"}
	out := a.addOutputFlag(cmd)
	cmd.RunE = a.withAdmin(func(ctx context.Context, admin *client.Admin, _ []string) error {
		modules, err := admin.Modules(ctx)
		if err != nil {
			return err
		}
		return printList(out, convert(modules, newModuleRow), "No smartmodules found")
	})
	return cmd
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
