version: "2"

run:
  build-tags: [interop, soak]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/leatstream/leat]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [revive], text: "^empty-block", source: "for range "} # how a channel is drained
      - {linters: [modernize], text: "^stringsbuilder", path: "_test\\.go$"} # their loops are short
      - {linters: [unparam], text: "\\$\\d+ - result 0 \\(error\\) is always nil"} # a literal that has to fit a type
  settings:
    errorlint:
      errorf: false # %v is how an error's cause is kept out of errors.Is
    misspell:
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Who may import whom; docs/architecture.md has the reasons. Tests are free.
      rules:
        smartmodule:
          files: ["${base-path}/smartmodule/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/leatstream/leat/smartmodule]
        cmd:
          files: ["${base-path}/cmd/leat/*.go", "!$test"]
          list-mode: lax
          deny: &the-rest [{pkg: github.com/leatstream/leat/, desc: it is not among this package's imports in docs/architecture.md}]
          allow:
            - github.com/leatstream/leat/internal/cli
        json:
          files: ["${base-path}/internal/jsontree/*.go", "${base-path}/internal/dotpath/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/jsontree
        avro:
          files: ["${base-path}/internal/avro/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/jsontree
        schemas:
          files: ["${base-path}/internal/avro/schemas/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/avro$
            - github.com/leatstream/leat/internal/wire
        agent:
          files: ["${base-path}/internal/agent/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/agent/
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/budget
            - github.com/leatstream/leat/internal/limit
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/wire
        binding:
          files: ["${base-path}/internal/avro/binding/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/avro$
            - github.com/leatstream/leat/internal/avro/schemas
            - github.com/leatstream/leat/internal/wire
        warp:
          files: ["${base-path}/internal/agent/recon/**", "${base-path}/internal/agent/warp/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/agent/recon
            - github.com/leatstream/leat/internal/jsontree
        agent-spec:
          files: ["${base-path}/internal/agent/spec/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/chains
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/internal/dotpath
        agent-state:
          files: ["${base-path}/internal/agent/state/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/agent/recon
            - github.com/leatstream/leat/internal/agent/spec
            - github.com/leatstream/leat/internal/agent/warp
        downlink:
          files: ["${base-path}/downlink/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/agent/recon
            - github.com/leatstream/leat/internal/agent/warp
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/internal/wire
        batch:
          files: ["${base-path}/internal/batch/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
        wire:
          files: ["${base-path}/internal/wire/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
        config:
          files: ["${base-path}/internal/config/*.go", "${base-path}/internal/version/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
        auth:
          files: ["${base-path}/internal/auth/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/internal/wire
        budget:
          files: ["${base-path}/internal/budget/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/wire
        limit:
          files: ["${base-path}/internal/limit/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/budget
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/wire
        storage:
          files: ["${base-path}/storage/**", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/storage
            - github.com/leatstream/leat/internal/batch
        sc:
          files: ["${base-path}/sc/**", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/sc/
            - github.com/leatstream/leat/internal/avro$
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/version
            - github.com/leatstream/leat/internal/wire
        spu:
          files: ["${base-path}/spu/**", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/budget
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/storage
            - github.com/leatstream/leat/spu/replica
            - github.com/leatstream/leat/internal/limit
            - github.com/leatstream/leat/internal/transform$
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        client:
          files: ["${base-path}/client/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/budget
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        transform:
          files: ["${base-path}/internal/transform/**", "!${base-path}/internal/transform/catalog/**", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/avro
            - github.com/leatstream/leat/internal/wire
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/internal/transform
            - github.com/leatstream/leat/internal/dotpath
            - github.com/leatstream/leat/internal/jsontree
            - github.com/leatstream/leat/smartmodule/abi
            - github.com/leatstream/leat/internal/batch
        catalog:
          files: ["${base-path}/internal/transform/catalog/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/avro/schemas
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/internal/transform
            - github.com/leatstream/leat/internal/wire
        chains:
          files: ["${base-path}/internal/chains/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/avro/schemas
            - github.com/leatstream/leat/internal/transform/builtin$
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/transform$
            - github.com/leatstream/leat/internal/transform/catalog
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        recordio:
          files: ["${base-path}/internal/recordio/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        project:
          files: ["${base-path}/internal/project/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/smartmodule
        backup:
          files: ["${base-path}/internal/backup/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/version
            - github.com/leatstream/leat/internal/wire
        localcluster:
          files: ["${base-path}/internal/localcluster/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        load:
          files: ["${base-path}/internal/load/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        node:
          files: ["${base-path}/internal/node/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/version
            - github.com/leatstream/leat/internal/avro/binding
            - github.com/leatstream/leat/internal/avro/schemas
            - github.com/leatstream/leat/internal/task
            - github.com/leatstream/leat/internal/budget
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/credentials
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/limit
            - github.com/leatstream/leat/internal/metrics
            - github.com/leatstream/leat/sc
            - github.com/leatstream/leat/spu
            - github.com/leatstream/leat/storage
            - github.com/leatstream/leat/internal/transform
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/wire
        metrics:
          files: ["${base-path}/internal/metrics/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/task
            - github.com/leatstream/leat/internal/version
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/sc
            - github.com/leatstream/leat/spu
            - github.com/leatstream/leat/storage
            - github.com/leatstream/leat/internal/transform
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/wire
        profiling:
          files: ["${base-path}/internal/profiling/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/service
        prometheus:
          files: ["$all", "!${base-path}/internal/metrics/*.go", "!${base-path}/internal/node/*.go", "!${base-path}/internal/service/*.go", "!${base-path}/internal/agent/metrics.go", "!$test"]
          list-mode: lax
          deny: [{pkg: github.com/prometheus/, desc: give internal/metrics a hook or a snapshot}]
        credentials:
          files: ["${base-path}/internal/credentials/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/config
        service:
          files: ["${base-path}/internal/service/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/avro/schemas
            - github.com/leatstream/leat/internal/task
            - github.com/leatstream/leat/internal/budget
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/transform$
            - github.com/leatstream/leat/internal/transform/catalog$
            - github.com/leatstream/leat/internal/wire
        agent-deploy:
          files: ["${base-path}/internal/agent/deploy/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/agent/spec
            - github.com/leatstream/leat/internal/wire
        agent-feed:
          files: ["${base-path}/internal/agent/feed/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/agent/deploy
            - github.com/leatstream/leat/internal/agent/recon
            - github.com/leatstream/leat/internal/agent/spec
            - github.com/leatstream/leat/internal/agent/state
            - github.com/leatstream/leat/internal/chains
            - github.com/leatstream/leat/internal/dotpath
            - github.com/leatstream/leat/internal/jsontree
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/task
            - github.com/leatstream/leat/internal/wire
        task:
          files: ["${base-path}/internal/task/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/wire
        web:
          files: ["${base-path}/internal/web/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/chains
            - github.com/leatstream/leat/internal/recordio
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/wire
        registry:
          files: ["${base-path}/internal/web/registry/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/wire
        dashboard:
          files: ["${base-path}/internal/web/dashboard/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/agent/deploy
            - github.com/leatstream/leat/internal/connector$
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/version
            - github.com/leatstream/leat/internal/wire
        records:
          files: ["${base-path}/internal/records/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/auth
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/chains
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/wire
        connector:
          files: ["${base-path}/internal/connector/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/avro/schemas
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/batch
            - github.com/leatstream/leat/internal/chains
            - github.com/leatstream/leat/internal/recordio
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/task
            - github.com/leatstream/leat/internal/transform$
            - github.com/leatstream/leat/internal/transform/catalog
            - github.com/leatstream/leat/internal/wire
        connector-kind:
          files: ["${base-path}/internal/connector/*/*.go", "!**/kinds/*.go", "!**/connectortest/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/connector$
            - github.com/leatstream/leat/internal/recordio
            - github.com/leatstream/leat/internal/transform/builtin/sqlop
            - github.com/leatstream/leat/internal/wire
        connector-kinds:
          files: ["${base-path}/internal/connector/kinds/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/connector
        test-servers:
          files: ["${base-path}/internal/servertest/*.go", "${base-path}/internal/mosquittotest/*.go", "${base-path}/internal/pgtest/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/internal/servertest
        leattest-services:
          files: ["${base-path}/leattest/services/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/leattest$
            - github.com/leatstream/leat/internal/agent
            - github.com/leatstream/leat/internal/records
            - github.com/leatstream/leat/internal/service
            - github.com/leatstream/leat/internal/testcluster
            - github.com/leatstream/leat/internal/web
        leattest:
          files: ["${base-path}/leattest/*.go", "!$test"]
          list-mode: lax
          deny: *the-rest
          allow:
            - github.com/leatstream/leat/proto
            - github.com/leatstream/leat/internal/config
            - github.com/leatstream/leat/client
            - github.com/leatstream/leat/internal/credentials
            - github.com/leatstream/leat/internal/testcluster
