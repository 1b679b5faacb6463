//go:build unix

package mcptest

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"
)

func wantComplaints(t *testing.T, err error, wants ...string) {
	t.Helper()
	got := strings.Split(fmt.Sprint(err), "\n")
	for i, want := range wants {
		if len(got) != len(wants) || !strings.Contains(got[i], want) {
			t.Fatalf("got %v\nwant one line for each of %q", err, wants)
		}
	}
}

func TestCheckLinks(t *testing.T) {
	wantComplaints(t, CheckLinks(fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#1-the-flag---x) [b](docs/b.md) [web](https://example.com) `f[i](x)`\n```c\ng[0](y);\n```\n")},
		"docs/a.md": {Data: []byte("## 1. The flag `--x`\n[up](../README.md) [c](#gone)\n")},
	}), "README.md: the link to docs/b.md", "docs/a.md: the link to #gone")
}

func TestCheckCommands(t *testing.T) {
	const calc = `case "$*" in reference*) echo '{"tool":"add","input":{"properties":{"a":{}}}}';; --help|call*) echo ' --base N';; esac`
	manual := fstest.MapFS{"README.md": {Data: []byte("calc is a program. Run `calc sum`.\n```sh\ncalc --base '--no' \\\n --bas | jq --tab\n" +
		"calc call add '{\"a\": 1, \"b\": 2}'\n```\n```console\n$ calc call sub\ncalc said no\n```\n")}}
	err := CheckCommands(manual, "calc", func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "sh", append([]string{"-c", calc, "calc"}, args...)...)
	})
	wantComplaints(t, err, "no command sum", "no flag --bas,", "no argument b", "no tool sub")
}
