package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/config"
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

// compiledDir keeps modules' machine code, in a data folder or in LEAT_HOME.
const compiledDir = "compiled"

// newEngine returns an engine for a command that runs modules itself.
func newEngine() *wasm.Engine {
	home, err := config.Home()
	if err != nil {
		return wasm.New(wasm.Limits{Compiler: compiler})
	}
	return newEngineIn(home)
}

func newEngineIn(dir string) *wasm.Engine {
	return wasm.New(wasm.Limits{Compiler: compiler, CodeDir: filepath.Join(dir, compiledDir)})
}

// compiler compiles a module in a child of this program.
func compiler(ctx context.Context) *exec.Cmd {
	path, err := ownExecutable()
	cmd := exec.CommandContext(ctx, path, compilerCommand)
	cmd.Args[0] = os.Args[0]
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

func ownExecutable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // still this build after an upgrade in place
	}
	return os.Executable()
}
