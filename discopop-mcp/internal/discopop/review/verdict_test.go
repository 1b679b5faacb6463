package review_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
)

// A label is the comment on a loop's line.
type label struct {
	file string
	line int
	want string
}

func (f *fixture) labels(t testing.TB) []label {
	t.Helper()
	var all []label
	for id := range f.files {
		for i, line := range f.lines(t, id) {
			if _, comment, _ := strings.Cut(line, "// "); strings.HasPrefix(comment, "parallel") || strings.HasPrefix(comment, "blocked") {
				all = append(all, label{f.files[id], i + 1, strings.TrimSpace(comment)})
			}
		}
	}
	return all
}

// summary writes a verdict in the form of a label.
func summary(l *loops.Loop) string {
	if l == nil {
		return "no loop"
	}
	if l.Verdict == loops.Parallel {
		return "parallel" + strings.TrimPrefix(l.Pragma, "#pragma omp parallel for")
	}
	var blockers []string
	for _, b := range l.Blockers {
		if !b.Solved {
			blockers = append(blockers, fmt.Sprintf(" %s:%s", b.Kind, b.Variable))
		}
	}
	slices.Sort(blockers)
	return string(l.Verdict) + strings.Join(blockers, "")
}

func (f *fixture) checkLabels(t *testing.T) (count int) {
	t.Helper()
	for _, label := range f.labels(t) {
		count++
		if l := f.analysis.At(label.file, label.line); summary(l) != label.want {
			t.Errorf("%s:%d: got %q, want %q", filepath.Base(label.file), label.line, summary(l), label.want)
		}
	}
	if len(f.analysis.Warnings) > 0 {
		t.Errorf("warnings: %q", f.analysis.Warnings)
	}
	return count
}

func TestVerdictsOnLoopsOfKnownTruth(t *testing.T) {
	count := profiled(t, "c").checkLabels(t) + profiled(t, "cpp").checkLabels(t)
	if t.Logf("%d labelled loops", count); count < 174 {
		t.Errorf("only %d labels were found", count)
	}
}

// The labels themselves are checked here: with our suggestions on all the
// parallel loops, a program must have no race and print what it did before.
func TestSuggestionsKeepTheResultAndDoNotRace(t *testing.T) {
	for _, name := range []string{"c", "cpp"} {
		t.Run(name, func(t *testing.T) {
			f := profiled(t, name)
			checker, err := toolchain.FindClang()
			must(t, err)
			wanted := map[*loops.Loop]bool{}
			for _, label := range f.labels(t) {
				wanted[f.analysis.At(label.file, label.line)] = strings.HasPrefix(label.want, "parallel")
			}
			var edits []edit.Edit
			for _, l := range f.analysis.Worthwhile() {
				if wanted[l] {
					wanted[l], edits = false, append(edits, l.Suggestions[0].Edits...)
				}
			}
			for l, missed := range wanted {
				if missed {
					t.Errorf("no suggestion for line %d of %s", l.Line, l.Function)
				}
			}
			want := run(t, f.build(t, nil), nil, "./program")
			parallel := f.build(t, edits, "-fopenmp", "-fsanitize=thread", "-g")
			for _, threads := range []string{"3", "8"} {
				got := run(t, parallel, []string{
					"OMP_NUM_THREADS=" + threads, "OMP_WAIT_POLICY=passive", "OMP_TOOL_LIBRARIES=" + checker.Archer,
					"TSAN_OPTIONS=ignore_noninstrumented_modules=1 halt_on_error=1",
				}, "./program")
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s threads (-serial +parallel):\n%s", threads, diff)
				}
			}
		})
	}
}
