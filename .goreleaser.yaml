version: 2
project_name: cpp-mcp

git:
  ignore_tags: ["pkg/*", "discopop-mcp/*", "ce-analyzer-mcp/*"]

builds:
  - &build
    id: discopop-mcp
    binary: discopop-mcp
    dir: discopop-mcp
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/cppmcp/cpp-mcp/pkg/command.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: ce-analyzer-mcp
    binary: ce-analyzer-mcp
    dir: ce-analyzer-mcp
    goos: [linux, darwin, windows]

archives:
  - &archive
    id: discopop-mcp
    ids: [discopop-mcp]
    name_template: "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, docs]
    format_overrides:
      - goos: windows
        formats: [zip]
  - <<: *archive
    id: ce-analyzer-mcp
    ids: [ce-analyzer-mcp]

checksum:
  name_template: checksums.txt

release:
  draft: true
  github:
    owner: cppmcp
    name: cpp-mcp
