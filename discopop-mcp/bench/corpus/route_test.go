package main

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/servertest"
)

var traps = flag.String("traps", "^trap-(shift-left|scatter|fmin|affine|print|push-back|static-counter|rand)$",
	"the programs whose wrong suggestions are put to trial")

func builtServer(t *testing.T) server {
	t.Helper()
	if testing.Short() {
		t.Skip("needs DiscoPoP and clang")
	}
	srv, err := ourServer(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return srv
}

// Speed is the benchmark's business: on a busy machine, selecting nothing is right.
func TestRouteLeavesAProgramRight(t *testing.T) {
	r, err := attempt(t.Context(), builtServer(t), load(t, "^gain-beside-a-trap$")[0], t.TempDir(), routeOptions{hotspots: true}, false)
	if err != nil || r.Wrong != "" || r.Failure != "" {
		t.Errorf("got %+v, %v", r, err)
	}
}

// A search skips what the profile refutes. Here the trials themselves must find each fault.
func TestTrialsRejectWrongSuggestions(t *testing.T) {
	srv := builtServer(t)
	for _, p := range load(t, *traps) {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			size, err := strconv.Atoi(p.Tune)
			if err != nil {
				t.Fatal(err)
			}
			p.Tune = strconv.Itoa(size / 10) // Speed plays no part here.
			dir := filepath.Join(t.TempDir(), "project")
			if err := p.copyTo(dir); err != nil {
				t.Fatal(err)
			}
			client, err := servertest.Start(srv.command())
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			call := func(c step, into any) {
				t.Helper()
				c.Project = dir
				result, err := client.Call(t.Context(), c.tool, c.arguments)
				if err != nil || result.IsError || result.Decode(into) != nil {
					t.Fatalf("%s: %s, %v", c.tool, result.Text, err)
				}
			}
			for _, c := range srv.gatherSteps(p, routeOptions{}) {
				call(c, &struct{}{})
			}
			var found struct {
				Patches []struct {
					ID      string `json:"pattern_id"`
					File    string `json:"source_file"`
					Line    int    `json:"line"`
					Content string `json:"patch_content"`
					Rewrite string `json:"rewrite"`
				}
			}
			call(step{"get_parallelization_patches", arguments{}}, &found)
			whole := map[string]string{} // A suggestion has an entry for each file that it changes.
			for _, patch := range found.Patches {
				whole[patch.ID] += patch.Content
			}
			tried := 0
			for _, patch := range found.Patches {
				if patch.Rewrite != "" || !isWrong(t, patch.File, patch.Line, whole[patch.ID]) {
					continue
				}
				var verdict struct{ Outcome, Reason string }
				call(step{"run_auto_tuning", arguments{Config: "large", IDs: []string{patch.ID}, Apply: true}}, &verdict)
				t.Logf("line %d is %s: %s", patch.Line, verdict.Outcome, verdict.Reason)
				if tried++; verdict.Outcome == "valid" || verdict.Reason == "" {
					t.Errorf("line %d: got %+v for\n%s", patch.Line, verdict, patch.Content)
				}
			}
			if pragmas, _, err := p.changes(dir); err != nil || len(pragmas) > 0 || tried == 0 {
				t.Errorf("%d wrong suggestions were tried, leaving %q, %v", tried, pragmas, err)
			}
		})
	}
}

// isWrong knows the marked loops, and the two traps that another pragma could win.
// It leaves out the checksum loop that most programs end with.
func isWrong(t *testing.T, file string, line int, patch string) bool {
	t.Helper()
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(string(source), "\n")
	if line < 1 || line >= len(lines) {
		return false
	}
	return strings.HasSuffix(lines[line-1], "// serial") && !strings.Contains(lines[line-1], "hash") ||
		strings.Contains(lines[line], "fmin(") && strings.Contains(patch, "reduction(max") ||
		strings.Contains(lines[line], "= evaluate(") && !strings.Contains(patch, "atomic") && !strings.Contains(patch, "reduction")
}
