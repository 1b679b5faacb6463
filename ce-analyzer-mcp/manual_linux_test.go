package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

func TestTheExampleInTheManualRuns(t *testing.T) {
	s := local(t)
	script, want, err := mcptest.Example("../docs/ce-analyzer.md")
	if err != nil {
		t.Fatal(err)
	}
	bin, server := t.TempDir(), program(t, nil)
	if err := os.Symlink(server.Path, filepath.Join(bin, tools.Name)); err != nil {
		t.Fatal(err)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr = "..", &stderr
	cmd.Env = append(append(server.Env, gitIdentity()...), "PATH="+bin+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "CE_LOCAL_TIMEOUT_SECONDS=600")
	got, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s%s", err, got, &stderr)
	}
	contains(t, string(got), "smooth(float*, int): changed", "vectoriz", `"vector_width_bits":256`, "cycles_per_iteration", "+int count(const std::string& text)")
	// The page shows what these versions print.
	if installed := s.call(t, "search_compilers", nil).text; strings.Contains(installed, `"resolved_id":"g122"`) && strings.Contains(installed, `"resolved_id":"clang19`) {
		if diff := cmp.Diff(want, string(got)); diff != "" {
			t.Errorf("(-page +now):\n%s", diff)
		}
	}
}
