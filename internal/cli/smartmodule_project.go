package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/project"
)

func newModuleNewCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "new DIR",
		Short:             "Start a SmartModule's project, in Go or Rust",
		Example:           "  leat sm new shout --lang go --kind map",
		ValidArgsFunction: completeFolders(),
	}
	language, kind := project.Go, "filter"
	addChoiceFlag(cmd, "lang", "", "write it in this `LANGUAGE`: go (default) or rust",
		func(choice string) { language = project.Language(choice) }, string(project.Go), string(project.Rust))
	addChoiceFlag(cmd, "kind", "", "make this `KIND` of module: filter (default), map, filter-map, array-map or aggregate",
		func(choice string) { kind = choice }, project.Kinds()...)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "" {
			return usageErrorf("DIR is empty; name a folder, or . for this one")
		}
		p, err := project.Create(args[0], language, kind)
		if err == nil {
			a.sayNextSteps(p, kind)
		}
		return err
	}
	return cmd
}

func (a *app) sayNextSteps(p *project.Project, kind string) {
	source, unitTest := "main.go", "go test"
	if p.Language == project.Rust {
		source, unitTest = "src/lib.rs", "cargo test"
	}
	a.say("The %s %q is in %s. Next:\n", kind, p.Name(), filepath.Join(p.Dir, source))
	if filepath.Clean(p.Dir) != "." {
		a.say("  cd %s", shellPath(p.Dir))
	}
	for _, step := range [][2]string{
		{unitTest, "run its unit test"},
		{"leat sm build", "compile it to " + filepath.Base(p.WASMPath())},
		{"leat sm test --text 'hello world'", "try it, without a cluster"},
		{"leat sm load", "store it in the cluster"},
	} {
		a.say("  %-35s # %s", step[0], step[1])
	}
}

func newModuleBuildCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "build [DIR]",
		Short:             "Compile a SmartModule's project, with go or cargo",
		Example:           "  leat sm build\n  leat sm build shout -o /tmp/shout.wasm",
		ValidArgsFunction: completeFolders(),
	}
	output := cmd.Flags().StringP("output", "o", "", "write the module to this `FILE` (default DIR/NAME.wasm)")
	completeFlag(cmd, "output", completeFiles("wasm"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := project.Open(cmp.Or(append(args, ".")...))
		if errors.Is(err, project.ErrNotProject) {
			return advise(err, "name a project's folder, or start one with `leat sm new`")
		} else if err != nil {
			return err
		}
		file := cmp.Or(*output, p.WASMPath())
		if err := p.Build(cmd.Context(), file, a.stderr); err != nil {
			return err
		}
		built, err := os.Stat(file)
		if err == nil {
			a.say("Built %s (%s).", file, size(built.Size()))
		}
		return cannotRead(err)
	}
	return cmd
}
