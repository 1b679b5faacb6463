package loops_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
)

// A label is the comment on a loop's line.
type label struct {
	fileID, line int
	want         string
}

func (f *fixture) labels(t testing.TB) []label {
	t.Helper()
	var all []label
	for id := range f.files {
		for i, line := range f.lines(t, id) {
			if _, comment, _ := strings.Cut(line, "// "); strings.HasPrefix(comment, "parallel") || strings.HasPrefix(comment, "blocked") {
				all = append(all, label{id, i + 1, strings.TrimSpace(comment)})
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
		if l := f.analysis.At(label.fileID, label.line); summary(l) != label.want {
			t.Errorf("%s:%d: got %q, want %q", filepath.Base(f.files[label.fileID]), label.line, summary(l), label.want)
		}
	}
	if len(f.analysis.Warnings) > 0 {
		t.Errorf("warnings: %q", f.analysis.Warnings)
	}
	return count
}

func TestVerdictsOnLoopsOfKnownTruth(t *testing.T) {
	count := profiled(t, "c").checkLabels(t) + profiled(t, "cpp").checkLabels(t)
	if t.Logf("%d labelled loops", count); count < 140 {
		t.Errorf("only %d labels were found", count)
	}
}

// The labels themselves are checked here: with our candidates on all the
// parallel loops, a program must have no race and print what it did before.
func TestCandidatesKeepTheResultAndDoNotRace(t *testing.T) {
	for _, name := range []string{"c", "cpp"} {
		t.Run(name, func(t *testing.T) {
			f := profiled(t, name)
			checker, err := toolchain.FindRaceChecker()
			must(t, err)
			wanted := map[*loops.Loop]bool{}
			for _, label := range f.labels(t) {
				wanted[f.analysis.At(label.fileID, label.line)] = strings.HasPrefix(label.want, "parallel")
			}
			var edits []loops.Edit
			for _, c := range f.analysis.Candidates(nil) {
				if wanted[c.Loop] {
					wanted[c.Loop], edits = false, append(edits, c.Edits...)
				}
			}
			for l, missed := range wanted {
				if missed {
					t.Errorf("no candidate for line %d of %s", l.Line, l.Function)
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
