.PHONY: build dist demo test soak interop lint fuzz bench proto proto-breaking proto-baseline data-folder clean

# One setting for every build, so that they share what is compiled.
export GOFLAGS += -trimpath
FUZZTIME ?= 20s
# Tests wait for timeouts as much as they compute, so more packages than cores run at once.
TEST = go test -vet off -p 3
PROTO_DIRS = proto sc/proto
PYTHON = $(shell git ls-files '*.py')

build: ## bin/leat
	go build -ldflags='-s -w' -o bin/leat ./cmd/leat

dist: ## an archive and a .deb for this machine's architecture, in dist/; needs goreleaser
	goreleaser release --clean $(if $(shell git tag --points-at HEAD 2>/dev/null),--skip=publish,--snapshot)

demo: build ## the main job, on a cluster of its own
	PATH="$(CURDIR)/bin:$$PATH" bash examples/demo.sh

test: ## needs only Go and a C compiler; RACE=1 adds the race detector
	$(TEST) $(if $(RACE),-race) $$(go list ./... | grep -v /internal/faults$$)
	$(TEST) $(if $(RACE),-race) ./internal/faults # its dozen clusters need the cores to themselves

soak: ## the long fault tests: simulated, mutated and on real nodes, one of them for an hour
	go test -tags soak -count 1 -p 1 -timeout 2h -v -run '^TestSoak' $$(grep -rl '^//go:build.*soak' --include='*_test.go' . | xargs dirname | sort -u)

interop: ## the tests that need other languages, real servers, a browser or outside sample data
	$(TEST) -tags interop -run '^TestInterop' $$(grep -rl '^//go:build.*interop' --include='*_test.go' --exclude-dir=bench . | xargs dirname | sort -u)
	cd bench && go test -vet off -tags interop ./...

lint: proto-breaking
	go vet -tags interop,soak ./...
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 go vet ./...
	golangci-lint run
	cd bench && go vet -tags interop ./... && golangci-lint run
	for dir in $(PROTO_DIRS); do buf lint $$dir && buf format --diff --exit-code $$dir || exit; done
	shellcheck .ci/run .ci/install-* examples/*.sh examples/connectors/bin/* deploy/deb/* deploy/image/stage
	ruff check --config .ci/pyproject.toml $(PYTHON) && ruff format --config .ci/pyproject.toml --diff $(PYTHON)
	mypy --config-file .ci/pyproject.toml $(PYTHON)
	biome ci
	tsc -p .ci/tsconfig.json
	checkstyle -c .ci/checkstyle.xml $$(find . -name '*.java' -not -path '*/target/*')
	cd examples/smartmodules/rust && for manifest in Cargo.toml $(CURDIR)/internal/transform/wasm/testdata/rust/Cargo.toml; do \
		cargo fmt --all --check --manifest-path $$manifest && \
		cargo clippy --quiet --all-targets --target-dir target --manifest-path $$manifest -- -D warnings || exit; done
	for dir in bench/fluvio bench/guests; do (cd $$dir && cargo fmt --check) || exit; done

fuzz: ## each fuzz test in turn, for FUZZTIME
	@set -e; grep -r '^func Fuzz' --include='*_test.go' . | sed -E 's|/[^/]*:func ([A-Za-z0-9_]+).*| \1|' | \
		while read -r dir name; do go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x "$$dir"; done

bench: CHART ?= $(if $(value ONLY),,docs/performance.svg)
bench: ## leat against its peers, with a chart; ONLY=REGEX picks rows, JSON=1 prints JSON lines, CHART=FILE.svg moves the chart
	cd bench && go run . -only '$(value ONLY)' $(if $(JSON),-json) $(if $(CHART),-chart $(abspath $(CHART)))

proto: ## needs buf, protoc-gen-go and protoc-gen-go-grpc
	for dir in $(PROTO_DIRS); do (cd $$dir && buf generate) || exit; done

proto-breaking: ## compares the protos with their baselines, which needs no history
	for dir in $(PROTO_DIRS); do buf breaking $$dir --against $$dir/baseline.binpb.gz || exit; done

proto-baseline: ## records the protos as those that `make lint` keeps later ones from breaking
	for dir in $(PROTO_DIRS); do buf build $$dir --exclude-source-info -o $$dir/baseline.binpb.gz || exit; done

data-folder: ## archives a data folder and a backup, which later releases must open; RELEASE=v0.1.0 names them for good
	go test ./internal/cli -count 1 -run '^TestWriteRelease$$' -release $(or $(RELEASE),unreleased)

clean:
	rm -rf bin dist
