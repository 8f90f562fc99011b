package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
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
	redisServer     = tool{"redis-server", onPath("Redis 7 or later")}
	redisCLI        = tool{"redis-cli", onPath("Redis 7 or later")}
	filterTool      = tool{"substring-filter", buildExample}
	goFilterTool    = tool{"gofilter", goBuild(".", "./gofilter", "GOOS=wasip1", "GOARCH=wasm", "GOFLAGS=-trimpath -buildmode=c-shared")}
	leatEngineTool  = tool{"leatengine", goBuild(".", "./leatengine")}
	fluvioTool      = tool{"fluvio-engine", buildFluvio}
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
func goBuild(module, pkg string, env ...string) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		path, err := filepath.Abs(filepath.Join("bin", name))
		if err != nil {
			return "", err
		}
		build := command(ctx, "go", "build", "-C", module, "-o", path, pkg)
		build.Env = append(build.Environ(), env...)
		return path, runCommand(build)
	}
}

// onPath finds a program that comes with something which the user has to install.
func onPath(comesWith string) func(context.Context, string) (string, error) {
	return func(_ context.Context, name string) (string, error) {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%s is not on PATH; install %s", name, comesWith)
		}
		return path, nil
	}
}
