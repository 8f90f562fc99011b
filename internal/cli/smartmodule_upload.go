package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/project"
	"github.com/leatstream/leat/sc/policy"
)

// An upload is a module on its way to the cluster.
type upload struct {
	name               string
	wasm               []byte
	source             string // where the bytes came from, for errors
	manifest           *project.Manifest
	stateless, replace bool
}

func (u *upload) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&u.stateless, "stateless", false, "declare that it keeps nothing from one record to the next")
	cmd.Flags().BoolVar(&u.replace, "replace", false, "take the place of a module with the same name")
}

func (u *upload) addFileFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&u.source, "wasm-file", "", "the compiled module, a .wasm `FILE`")
	completeFlag(cmd, "wasm-file", completeFiles("wasm"))
}

func newModuleCreateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Upload a compiled SmartModule",
		Example: "  leat sm create uppercase --wasm-file uppercase.wasm\n" +
			"  leat sm create acme/clean@1.0.0 --wasm-file clean.wasm --package SmartModule.toml",
	}
	var u upload
	u.addFileFlag(cmd)
	manifestPath := cmd.Flags().String("package", "", "take its description and parameters from this SmartModule.toml `FILE`")
	u.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := require(cmd, "wasm-file"); err != nil {
			return err
		}
		if cmd.Flags().Changed("package") {
			if u.manifest, err = readManifest(*manifestPath); err != nil {
				return err
			}
		}
		if u.wasm, err = readModule(u.source); err != nil {
			return err
		}
		u.name = args[0]
		return u.send(cmd.Context(), a)
	}
	return cmd
}

// readManifest takes the file, or the folder that it is in.
func readManifest(path string) (*project.Manifest, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, project.ManifestFile)
	}
	manifest, err := project.ReadManifest(path)
	return &manifest, err
}

func newModuleLoadCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "load",
		Short:   "Build and upload the SmartModule in a project's folder",
		Example: "  leat sm load --replace\n  leat sm load --name uppercase --wasm-file uppercase.wasm",
	}
	var u upload
	dir := cmd.Flags().String("package-path", ".", "the project's `DIR`")
	cmd.Flags().StringVar(&u.name, "name", "", "store the module under this `NAME`, not the one in SmartModule.toml")
	u.addFileFlag(cmd)
	u.addFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "check the module and say what would be stored, without a cluster")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := u.fillFromProject(a, cmd, *dir); err != nil {
			return err
		}
		if *dryRun {
			return u.rehearse(cmd.Context(), a)
		}
		return u.send(cmd.Context(), a)
	}
	return cmd
}

// fillFromProject supplies what the flags leave out. With a name and a file it needs no project.
func (u *upload) fillFromProject(a *app, cmd *cobra.Command, dir string) error {
	p, err := project.Open(dir)
	switch {
	case errors.Is(err, project.ErrNotProject) && !cmd.Flags().Changed("package-path"):
		if missing := require(cmd, "name", "wasm-file"); missing != nil {
			return usageErrorf("%v, and %v", err, missing)
		}
	case err != nil:
		return err
	case p.Manifest != nil:
		u.name, u.manifest = cmp.Or(u.name, p.Manifest.Reference()), p.Manifest
	default:
		u.name = cmp.Or(u.name, p.Name())
	}
	if cmd.Flags().Changed("wasm-file") {
		u.wasm, err = readModule(u.source)
		return err
	}
	u.source = "the project's module"
	if u.wasm, err = p.WASM(cmd.Context(), a.stderr); err != nil {
		return err
	}
	return checkModuleSize(u.source, u.wasm)
}

func (u *upload) rehearse(ctx context.Context, a *app) error {
	if err := policy.CheckModuleName(u.name); err != nil {
		return err
	}
	progress := a.showSpinner("Compiling " + u.name)
	module, err := newEngine().Compile(ctx, u.wasm)
	progress.stop()
	if err != nil {
		return fmt.Errorf("%s: %w", u.source, err)
	}
	a.say("smartmodule %q would be created (%s, %s).", u.name, module.Kind(), size(int64(len(u.wasm))))
	return nil
}

func (u *upload) send(ctx context.Context, a *app) error {
	err := a.withClient(ctx, func(ctx context.Context, c *client.Client) error {
		defer a.showSpinner("Compiling " + u.name).stop()
		return c.Admin().CreateModule(ctx, u.name, u.wasm, u.options()...)
	})
	if err == nil {
		a.say("smartmodule %q has been created.", u.name)
	} else if errors.Is(err, client.ErrInvalidModule) {
		err = fmt.Errorf("%s: %w", u.source, err)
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
	if m := u.manifest; m != nil {
		params := convert(m.Params, func(p project.Param) client.ModuleParam { return client.ModuleParam(p) })
		options = append(options, client.ModuleDescription(m.Description), client.ModuleParams(params...))
	}
	return options
}
