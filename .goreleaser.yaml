# `make dist`. wasmtime needs cgo, so each architecture is built on a machine of its own.
version: 2
project_name: leat

builds:
  - &build
    id: amd64
    targets: [linux_amd64]
    skip: '{{ ne .Runtime.Goarch "amd64" }}'
    main: ./cmd/leat
    env: [CGO_ENABLED=1]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/leatstream/leat/internal/version.packaged=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - mkdir -p dist/completions
        - sh -c 'for shell in bash zsh fish; do "$0" completion $shell >dist/completions/leat.$shell || exit; done' '{{ .Path }}'
  - <<: *build
    id: arm64
    targets: [linux_arm64]
    skip: '{{ ne .Runtime.Goarch "arm64" }}'

snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .CommitTimestamp }}.{{ .ShortCommit }}"

archives:
  - wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - {src: dist/completions/*, dst: completions}
      - {src: deploy/systemd/*, dst: systemd}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Arch }}"
    description: A streaming broker with replicated logs and WebAssembly transforms
    maintainer: The leat maintainers <leatstream@users.noreply.github.com>
    homepage: https://github.com/leatstream/leat
    license: Apache-2.0
    section: net
    dependencies: ["libc6 (>= 2.34)", libgcc-s1, passwd]
    recommends: [ca-certificates]
    contents:
      - {src: deploy/systemd/leat.service, dst: /usr/lib/systemd/system/leat.service}
      - {src: deploy/systemd/server.yaml, dst: /etc/leat/server.yaml, type: config|noreplace, file_info: {mode: 0640}}
      - {src: dist/completions/leat.bash, dst: /usr/share/bash-completion/completions/leat}
      - {src: dist/completions/leat.zsh, dst: /usr/share/zsh/vendor-completions/_leat}
      - {src: dist/completions/leat.fish, dst: /usr/share/fish/vendor_completions.d/leat.fish}
      - {src: LICENSE, dst: /usr/share/doc/leat/copyright}
      - {src: docs, dst: /usr/share/doc/leat, type: tree}
    scripts:
      postinstall: deploy/deb/postinst
      preremove: deploy/deb/prerm

changelog:
  disable: true
