name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "*/go.sum"
      - uses: goreleaser/goreleaser-action@v7
        with:
          version: "~> v2.11"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          # The same commit also carries each module's own tag, which goreleaser cannot parse.
          GORELEASER_CURRENT_TAG: ${{ github.ref_name }}
