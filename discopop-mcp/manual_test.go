package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

func TestTheManualsLinksAndCommands(t *testing.T) {
	root := os.DirFS("..")
	if err := mcptest.CheckLinks(root); err != nil {
		t.Error(err)
	}
	if err := mcptest.CheckCommands(root, "discopop-mcp", func(args ...string) *exec.Cmd { return program(t, args...) }); err != nil {
		t.Error(err)
	}
}

func TestTheDiscoPoPExamplePrintsWhatItSays(t *testing.T) {
	if testing.Short() {
		t.Skip("needs DiscoPoP and jq")
	}
	script, want, err := mcptest.Example("../docs/discopop.md")
	dir := t.TempDir()
	if err != nil || want == "" || os.Symlink(must(os.Executable()), filepath.Join(dir, "discopop-mcp")) != nil {
		t.Fatal("cannot set the example up:", err)
	}
	var log strings.Builder
	shell := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", script)
	shell.Dir, shell.Stderr = "..", &log
	shell.Env = append(os.Environ(), asProgram+"=1", "GORACE=atexit_sleep_ms=0", "TMPDIR="+dir, "PATH="+dir+":"+os.Getenv("PATH"))
	got, err := shell.Output()
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Errorf("%v (-page +now)\n%s\n%s", err, diff, &log)
	}
}
