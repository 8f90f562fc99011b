//go:build interop

package deploy

import (
	"regexp"
	"testing"
)

const module = "github.com/leatstream/leat"

func TestInteropTheModuleIsFetchedFromGit(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.publish()
	s = s.with("GOPRIVATE="+module, "GOBIN="+s.dir+"/bin", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+s.dir+"/leat.insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	// A module cache of its own, which the usual one fills, keeps this made-up release out of that.
	s = s.with("GOPROXY="+s.run(`echo "file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"`),
		"GOMODCACHE="+s.dir+"/modules", "GOFLAGS=-trimpath -modcacherw")

	s.run("go install " + module + "/cmd/leat@latest")
	s.want("bin/leat version", s.run("git -C leat rev-parse --short=12 HEAD"))
	s.doesTheMainJob("bin")

	s.run(`cp -r "$CHECKOUT"/deploy/testdata/user .
		cd user
		go mod init example.com/user
		go get -t ` + module + `@latest .`)
	s.want("cd user; go test -vet off .", "ok")
	s.want("cd user; CGO_ENABLED=0 go test -vet off .", "ok")

	for packages, unwanted := range map[string]string{
		"leattest": `internal/connector|pgx|sqlite|paho`,
		"client":   `internal/connector|pgx|sqlite|paho|wasmtime|raft`,
	} {
		imports := s.run("cd user; go list -deps " + module + "/" + packages)
		if found := regexp.MustCompile(`(?m)^.*(`+unwanted+`).*$`).FindAllString(imports, -1); found != nil {
			t.Errorf("%s pulls in %q", packages, found)
		}
	}
}

func TestInteropItCompilesForOtherSystems(t *testing.T) {
	t.Parallel()
	s := newShell(t).with("CGO_ENABLED=0")
	s.run(`GOOS=windows GOARCH=amd64 go build -C "$CHECKOUT" ./client`)
	s.want(`GOOS=darwin GOARCH=arm64 go build -C "$CHECKOUT" -ldflags='-s -w' -o "$PWD/leat" ./cmd/leat; go version -m leat`, "GOOS=darwin")
}
