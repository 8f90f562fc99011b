package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A tool is a file that some trials need: a program or a SmartModule.
type tool struct {
	name string
	// obtain builds or finds the file, and returns its path.
	obtain func(ctx context.Context, name string) (string, error)
}

var (
	leatTool        = tool{"leat", goBuild("..", "./cmd/leat")}
	natsTool        = tool{"nats-server", goBuild(".", "github.com/nats-io/nats-server/v2")}
	bareTool        = tool{"bareserver", goBuild(".", "./bareserver")}
	firstRecordTool = tool{"firstrecord", goBuild(".", "./firstrecord")}
	redisServer     = tool{"redis-server", findRedis}
	redisCLI        = tool{"redis-cli", findRedis}
	filterTool      = tool{"substring-filter", cargoBuild}
)

// tools holds the paths of the tools obtained so far, by name.
type tools map[string]string

func (known tools) path(ctx context.Context, t tool) (string, error) {
	if path, ok := known[t.name]; ok {
		return path, nil
	}
	path, err := t.obtain(ctx, t.name)
	if err == nil {
		known[t.name] = path
	}
	return path, err
}

// goBuild builds into bin, where a profiler can still find the symbols afterwards.
func goBuild(module, pkg string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		path, err := filepath.Abs(filepath.Join("bin", name))
		if err != nil {
			return "", err
		}
		return path, runCommand(command(ctx, "go", "build", "-C", module, "-o", path, pkg))
	}
}

func findRedis(_ context.Context, name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH; install Redis 7 or later, as with `apt-get install redis-server`", name)
	}
	return path, nil
}

func cargoBuild(ctx context.Context, name string) (string, error) {
	const workspace = "../examples/smartmodules/rust"
	var printed bytes.Buffer
	install := command(ctx, "../.ci/install-rust")
	install.Stdout = &printed
	if err := runCommand(install); err != nil {
		return "", err
	}
	toolchain := strings.TrimSpace(printed.String())

	build := command(ctx, filepath.Join(toolchain, "cargo"), "build", "--release", "--locked", "--target-dir", "target", "--package", name)
	build.Dir = workspace
	build.Env = append(build.Environ(), "PATH="+toolchain+string(os.PathListSeparator)+os.Getenv("PATH"))
	return filepath.Join(workspace, "target/wasm32-unknown-unknown/release", strings.ReplaceAll(name, "-", "_")+".wasm"), runCommand(build)
}
