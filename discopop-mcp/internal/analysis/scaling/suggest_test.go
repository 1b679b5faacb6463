package scaling

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// A mark such as "// critical: reduction" names a cause at its line, and the kinds of the suggestions for it.
var mark = regexp.MustCompile(`// (\w+):(.*)`)

// TestSuggestions applies each mark's first suggestion, and then each one's last. The
// results must be those in the golden file, and print what the original does.
func TestSuggestions(t *testing.T) {
	for _, name := range []string{"schedules.c", "reductions.cpp", "slots.c", "short.c"} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("testdata", name))
			if err != nil {
				t.Fatal(err)
			}
			program := syntaxtest.Source(t, name, string(text))
			a := newAccountant(&regions.Measurements{Threads: 2}, loops.Analyze(program, nil))
			var first, last []edit.Edit
			for i, line := range strings.Split(string(text), "\n") {
				m := mark.FindStringSubmatch(line)
				if m == nil {
					continue
				}
				offered, kinds := suggestionsAt(t, a, m[1], evidence.Place{File: program.Files[0].Path, Line: i + 1}), ""
				for _, s := range offered {
					kinds += " " + string(s.Kind)
				}
				if kinds != m[2] {
					t.Errorf("line %d got %q, want %q", i+1, kinds, m[2])
				}
				if len(offered) > 0 {
					first, last = append(first, offered[0].Edits...), append(last, offered[len(offered)-1].Edits...)
				}
			}
			golden, want := "", output(t, name, text)
			for _, edits := range [][]edit.Edit{first, last} {
				changed := edit.Apply(text, edits)
				if diff := cmp.Diff(want, output(t, name, changed)); diff != "" {
					t.Errorf("the suggestions change the output:\n%s", diff)
				}
				golden += changedFunctions(string(text)+golden, string(changed))
			}
			compareGolden(t, filepath.Join("testdata", name+".golden"), golden)
		})
	}
}

func suggestionsAt(t *testing.T, a *accountant, cause string, place evidence.Place) []edit.Suggestion {
	at := a.innermostAt(place, "for", "critical", "atomic")
	if cause == "slower" {
		return a.removePragma(at)
	}
	if cause != string(FalseSharing) && cause != "no_slot" {
		return a.fixes(Cause(cause), at, nil)
	}
	var found *slot
	fn, _ := a.loopsAt(place)
	fn.Body.Walk(func(n *syntax.Node) bool {
		if found == nil && fn.File.Line(n.Begin) == place.Line {
			found = a.slotWrittenBy(fn, n)
		}
		return true
	})
	if (found == nil) != (cause == "no_slot") {
		t.Errorf("line %d has the slot %+v", place.Line, found)
	}
	if found == nil {
		return nil
	}
	return a.fixes(FalseSharing, found.dealer, found)
}

func changedFunctions(known, changed string) (text string) {
	for function := range strings.SplitSeq(changed, "\n\n") {
		if !strings.Contains(known, function) {
			text += function + "\n\n"
		}
	}
	return text
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; -update rewrites it:\n%s", path, diff)
	}
}

// output builds a program with gcc, and runs it on one thread and on three.
func output(t *testing.T, name string, text []byte) (printed string) {
	t.Helper()
	dir := syntaxtest.Write(t, map[string]string{name: string(text)})
	compiler := map[string]string{".c": "gcc", ".cpp": "g++"}[filepath.Ext(name)]
	script := fmt.Sprintf("%s -fopenmp -Wall -Wextra -Werror %s && OMP_NUM_THREADS=1 ./a.out && OMP_NUM_THREADS=3 ./a.out", compiler, name)
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v: %s", err, out)
	}
	return string(out)
}

func FuzzDirective(f *testing.F) {
	f.Add("parallel for schedule(static, (1)) \\\r\n shared(a, b) /* c */ nowait // d\nfor")
	f.Add("critical (name")
	f.Fuzz(func(t *testing.T, text string) {
		d := parseDirective(text)
		if !strings.HasPrefix(text, d.Text) || d.without("schedule").has("schedule") {
			t.Errorf("%q was read as %+v", text, d)
		}
		d.unshared("a").variables("reduction")
	})
}
