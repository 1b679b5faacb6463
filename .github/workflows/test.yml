name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: golang:1.26-bookworm
      # ThreadSanitizer and the compiler's sandbox make system calls that Docker's default profiles refuse.
      options: --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      # pip's cache holds DiscoPoP's compiled passes, which take ten minutes to build.
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/pip
            ~/.cache/cpp-mcp
          key: tools-${{ hashFiles('scripts/*', 'discopop-mcp/internal/build/toolchain/install.go') }}
          restore-keys: tools-
      # pip ignores a cache in a home directory that another user owns.
      - run: chown -R "$(id -u)" "$HOME"
      - run: scripts/test

  vulnerabilities:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "*/go.sum"
      - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./pkg/... ./discopop-mcp/... ./ce-analyzer-mcp/...
