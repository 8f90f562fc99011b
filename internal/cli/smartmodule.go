package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/internal/wire"
)

func newSmartModuleCommand(a *app) *cobra.Command {
	modules := resource{noun: "smartmodule", names: moduleNames, delete: deleteModule}
	cmd := group("smartmodule", "Write, store and inspect SmartModules (sm for short)",
		newModuleNewCommand(a),
		newModuleBuildCommand(a),
		newModuleTestCommand(a),
		newModuleCreateCommand(a),
		newModuleLoadCommand(a),
		newModuleDownloadCommand(a),
		newModuleListCommand(a),
		newModuleWatchCommand(a),
		newModuleDescribeCommand(a),
		newDeleteCommand(a, modules, "Delete SmartModules; streams that run them carry on", "  leat sm delete uppercase"),
	)
	cmd.Aliases = []string{"sm", "smart-module"}
	return cmd
}

func moduleNames(ctx context.Context, admin *client.Admin) ([]string, error) {
	modules, err := admin.Modules(ctx)
	return convert(modules, func(module client.Module) string { return module.Name }), err
}

func deleteModule(admin *client.Admin, ctx context.Context, name string) error { //nolint:revive // shaped like Admin's methods
	err := admin.DeleteModule(ctx, name)
	if _, isBuiltin := builtin.Find(name); isBuiltin && errors.Is(err, client.ErrModuleNotFound) {
		return advise(err, "the built-in of that name cannot be deleted")
	}
	return err
}

// completeModules offers the built-ins, and the stored modules if there is a cluster.
func (a *app) completeModules(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	names := append(a.tryToList(cmd.Context(), moduleNames), catalog.BuiltinNames()...)
	slices.Sort(names)
	return offer(slices.Compact(names), prefix)
}

func readModule(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, cannotRead(err)
	}
	defer file.Close()
	wasm, err := io.ReadAll(limitToModule(file))
	if err != nil {
		return nil, cannotRead(err)
	}
	return wasm, checkModuleSize(path, wasm)
}

// limitToModule stops just past the largest module.
func limitToModule(r io.Reader) io.Reader { return io.LimitReader(r, wire.MaxModuleSize+1) }

// checkModuleSize refuses no bytes too, which a Step would take for a stored module's name.
func checkModuleSize(source string, wasm []byte) error {
	switch {
	case len(wasm) == 0:
		return fmt.Errorf("%s is empty, not a WebAssembly module", source)
	case len(wasm) > wire.MaxModuleSize:
		return fmt.Errorf("%s is too large: the limit for a module is %s", source, size(wire.MaxModuleSize))
	}
	return nil
}
