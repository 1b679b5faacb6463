package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

const asProgram = "DISCOPOP_MCP_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// program runs this test binary as discopop-mcp, for a user who has nothing installed.
func program(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	cmd.Env = []string{asProgram + "=1", "GORACE=atexit_sleep_ms=0", "HOME=" + t.TempDir()}
	return cmd
}

func TestTheReleasedSurfaceStays(t *testing.T) {
	if err := mcptest.CheckRelease("testdata/release", func(args ...string) *exec.Cmd { return program(t, args...) }); err != nil {
		t.Error(err)
	}
}

// unpack keeps the files' times, on which DiscoPoP's side-effect data relies.
func unpack(t *testing.T, archive string) string {
	t.Helper()
	dir, file := t.TempDir(), must(os.Open(archive))
	defer file.Close()
	for entries := tar.NewReader(must(gzip.NewReader(file))); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return dir
		} else if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(dir, header.Name)
		if header.Typeflag == tar.TypeDir {
			err = os.MkdirAll(path, 0o755)
		} else {
			err = errors.Join(os.WriteFile(path, must(io.ReadAll(entries)), header.FileInfo().Mode()), os.Chtimes(path, header.ModTime, header.ModTime))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// project.tar.gz is what the release's `tune --apply` left of main.c, in another directory.
func TestAReleasedProjectOpensAndRollsBack(t *testing.T) {
	dir := unpack(t, "testdata/release/project.tar.gz")
	source := func() string { return string(must(os.ReadFile(filepath.Join(dir, "main.c")))) }
	tuned := source()
	call := func(tool, arguments string, wants ...string) {
		t.Helper()
		output, err := program(t, "call", tool, fmt.Sprintf(`{"project_path":%q%s}`, dir, arguments)).CombinedOutput()
		answer := strings.Join(strings.Fields(string(output)), "")
		for _, want := range append(wants, `"status":"success"`) {
			if err != nil || !strings.Contains(answer, want) || strings.Contains(answer, "isstale") {
				t.Fatalf("%s: %v; want %s, and nothing stale, in %s", tool, err, want, output)
			}
		}
	}
	call("get_project_status", "", `"applied_suggestions":["0"]`)
	call("get_configurations", "", "tune-profile")
	call("get_execution_results", "", "tune-profile")
	call("get_parallelization_patches", "", "reduction(+:total)", `"outcome":"valid"`)
	call("explain_parallelization", `,"file_path":"main.c","start_line":8`, `"verdict":"parallel"`, `"outcome":"accepted"`)
	call("get_data_dependencies", `,"file_path":"main.c","start_line":8,"end_line":13`, `"var_name":"total"`)
	call("get_side_effects", `,"function":"main"`, `"performs_file_io":true`)
	if output, err := program(t, "report", dir).CombinedOutput(); err != nil {
		t.Errorf("report: %v\n%s", err, output)
	}

	call("manage_patches", `,"action":"rollback","suggestion_ids":["0"]`)
	if diff := cmp.Diff(string(must(os.ReadFile("testdata/release/main.c"))), source()); diff != "" {
		t.Errorf("after the rollback (-want +got):\n%s", diff)
	}
	call("manage_patches", `,"action":"apply","suggestion_ids":["0"]`)
	if diff := cmp.Diff(tuned, source()); diff != "" {
		t.Errorf("after applying it again (-want +got):\n%s", diff)
	}
}
