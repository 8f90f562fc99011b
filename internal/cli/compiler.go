package cli

import (
	"context"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/transform/wasm"
)

const compilerCommand = "compile-smartmodule"

func newCompilerCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     compilerCommand,
		Short:   "Compile one SmartModule for the node that started this process",
		Example: "  leat " + compilerCommand,
		Hidden:  true,
		RunE:    func(*cobra.Command, []string) error { return wasm.ServeCompiler(a.stdin, a.stdout) },
	}
}

// newEngine returns an engine that compiles each module in a child of this program.
func newEngine() *wasm.Engine {
	path, err := ownExecutable()
	return wasm.New(wasm.Limits{Compiler: func(ctx context.Context) *exec.Cmd {
		cmd := exec.CommandContext(ctx, path, compilerCommand)
		cmd.Args[0] = os.Args[0]
		if err != nil {
			cmd.Err = err
		}
		return cmd
	}})
}

func ownExecutable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // still this build after an upgrade in place
	}
	return os.Executable()
}
