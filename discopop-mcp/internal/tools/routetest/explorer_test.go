package routetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
)

const checksum = `#include <stdio.h>
int total;
static void down(int n) { if (n > 0) down(n - 1); else total++; }
int main(int argc, char **argv) {
  if (argc < 2) { puts("usage: prog SIZE"); return 2; }
  static int squares[64];
  for (int i = 0; i < 64; i++)
    squares[i] = i * i;
  down(4);
  printf("%d %d\nunknown checksum\n", squares[9], total);
  return 1;
}
`

func TestGatherWithoutTheExplorer(t *testing.T) {
	s := newScene(t)
	s.write("main.c", checksum)
	s.do("initialize_discopop_directory", args{"base_cc": "gcc"})
	s.setUp("$CC $CFLAGS -ftree-vectorizer-verbose=2 -fipa-pta main.c -o prog", "./prog") // flags that only gcc knows
	skip := args{"config_name": "small", "explorer_seconds": 0}
	s.call("gather_data", skip).want(`{"status": "error", "message": "~exited with code 2: usage: prog SIZE", "next_step": "~by design"}`)

	s.configure("small", "./prog 64")
	s.do("gather_data", args{"config_name": "small", "explorer_seconds": 0, "hotspot_config_names": "small"}).want(`{
		"suggestions_found": 1, "warning": "~code 1: unknown checksum.*by design", "steps": {"pattern_detection": {"status": "not_run"}}}`)
	s.do("explain_parallelization", args{"file_path": "main.c", "start_line": 7}).want(`{"num_regions": 1, "regions": [{"verdict": "parallel"}]}`)
	s.do("get_side_effects", args{"function": "main", "var_name": "total"}).
		want(`{"writes": [{"sites": [{"via": ["down"]}, {"via": ["down x2"]}]}]}`)
	s.do("gather_data", skip).want(`{"steps": {"pattern_detection": %s}}`, skipped)
	s.do("gather_data", args{"config_name": "small"}).want(`{"steps": {"profiling": %s, "pattern_detection": %s}}`, skipped, ran)
}

func TestAnExplorerThatIsCutOff(t *testing.T) {
	venv := t.TempDir()
	s := newScene(t, "--discopop", venv)
	installed, err := toolchain.Find("")
	s.must(err)
	s.shell(`mkdir "$1/bin"; ln -s "$2"/* "$1/bin"; ln -s "$2/../lib" "$1"; rm "$1/bin/discopop_explorer"`, venv, installed.BinDir)
	s.must(os.WriteFile(filepath.Join(venv, "bin", "discopop_explorer"), []byte("#!/bin/sh\necho '[2/14] Breaking cycles...' >&2; sleep 600\n"), 0o755))
	s.write("main.c", checksum)
	s.setUp("$CC $CFLAGS main.c -o prog", "./prog 64")

	var progress []string
	s.answer(s.send(s.Context(), "gather_data", args{"config_name": "small", "explorer_seconds": 4}, func(message string) { progress = append(progress, message) })).
		want(`{"status": "partial", "suggestions_found": 1, "steps": {"pattern_detection": {"message": "~timed out after 4s, at: Breaking cycles", "stderr": "-"}}}`)
	if said := strings.Join(progress, "\n"); !strings.Contains(said, "explorer: Breaking cycles") {
		t.Errorf("the progress was:\n%s", said)
	}
	s.do("explain_parallelization", args{"file_path": "main.c", "start_line": 7}).want(`{"regions": [{"verdict": "parallel"}], "warning": "~did not finish"}`)
}
