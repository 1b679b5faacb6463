package review_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/review"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

func TestLoopFacts(t *testing.T) {
	f := profiled(t, "c")
	nest := f.around(t, "flat[i * m + j] *= 2")
	inner, outer := nest[0], nest[1]
	if inner.Function != "nests" || inner.Iterations != 24*12 || inner.Entries != 24 || outer.EndLine != outer.Line+2 {
		t.Errorf("inner %+v, outer %+v", inner, outer)
	}
	if !inner.Inside(outer) || outer.Inside(inner) || inner.Share <= 0 || inner.Share > outer.Share {
		t.Errorf("nesting or shares are wrong: %g in %g", inner.Share, outer.Share)
	}
	oneLine := f.around(t, "grid[y][x] += x")
	if got := []int64{oneLine[1].Iterations, oneLine[1].Entries, oneLine[0].Iterations, oneLine[0].Entries}; !slices.Equal(got, []int64{24, 1, 288, 24}) {
		t.Errorf("two loops on one line: iterations and entries %v", got)
	}
	callee, caller := f.around(t, "buffer[k] = x + k")[0], f.around(t, "far_fill(filled")[0]
	if !callee.Inside(caller) || !slices.ContainsFunc(caller.Unobserved, func(s string) bool { return strings.Contains(s, "far_fill (main.c)") }) {
		t.Errorf("a call into another file: parents %v, unseen %q", callee.Parents, caller.Unobserved)
	}
}

func TestBlockersNameLinesAndRemedies(t *testing.T) {
	f := profiled(t, "c")
	_, line := f.find(t, "b[i] = a[i - 1];")
	l := f.around(t, "b[i] = a[i - 1];")[0]
	want := []loops.Blocker{{
		Kind: loops.Flow, Variable: "a", File: l.File, Line: line - 1, Proven: true,
		Text:   "An iteration reads `a[i - 1]` on line 42, which the previous iteration writes as `a[i]` on line 41.",
		Remedy: "Split the loop in two, so that all of `a` is written before it is read.",
	}}
	if diff := cmp.Diff(want, l.Blockers); diff != "" {
		t.Error(diff)
	}
	for text, words := range map[string]string{
		"a[i] = a[i] + a[i + 1]": "second buffer",
		"a[i] = far_next(&seed)": "own state",
		"b[cursor[idx[i]]++]":    "prefix sum",
		"    report(i);":         "Move the printing out",
		"a[i] = via_global(b[i":  "thread-local",
	} {
		if remedy := f.around(t, text)[0].Blockers[0].Remedy; !strings.Contains(remedy, words) {
			t.Errorf("%s: remedy %q lacks %q", text, remedy, words)
		}
	}
}

func TestCarriers(t *testing.T) {
	f := profiled(t, "c")
	for _, tc := range []struct {
		text, kind, variable string
		want                 []int // depths, counted outwards
	}{
		{"grid[i][j] += grid[i][j - 1]", "RAW", "grid", []int{0}},
		{"grid[i][j] += grid[i - 1][j]", "RAW", "GEPRESULT_grid", []int{1}},
		{"grid[i][j] = grid[i - 3][j + 1]", "RAW", "grid", []int{1}},
		{"grid[i][j] = grid[i][j - 3]", "RAW", "grid", []int{0}},
		{"a[i] = a[i + 3] + i", "WAR", "a", []int{0}},
		{"flat[i * m + j] *= 2", "WAR", "flat", nil},
		{" bins[idx[i]]++", "RAW", "bins", []int{0}},
		{"x = x * 0.5 + 1", "RAW", "", []int{0}},
	} {
		file, line := f.find(t, tc.text)
		at := evidence.Access{Place: evidence.Place{File: file, Line: line}}
		var got []int
		for _, l := range review.Carriers(f.analysis, evidence.Dependence{Kind: evidence.Kind(tc.kind), Source: at, Sink: at, Variable: tc.variable}) {
			got = append(got, slices.Index(f.around(t, tc.text), l))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: carried at depths %v, want %v", tc.text, got, tc.want)
		}
	}
}

func TestSourcesAsUsersSaveThem(t *testing.T) {
	root := t.TempDir()
	unpack(t, "c", root, func(text []byte) []byte {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), []byte("  "), []byte("\t"))
		return append([]byte("\xef\xbb\xbf/* caf\xe9 */\r\n"), text...)
	})
	f := profileDir(t, root)
	f.checkLabels(t)
	for _, l := range f.analysis.Worthwhile() {
		own := slices.DeleteFunc(slices.Clone(l.Suggestions[0].Edits), func(e edit.Edit) bool { return e.File != l.File })
		if text := string(edit.Apply(l.Func.File.Text, own)); strings.Count(text, "\n") != strings.Count(text, "\r\n") || !strings.Contains(text, "\t"+l.Pragma+"\r\n") {
			t.Errorf("edits %+v", own)
		}
	}
}

// copyOf returns a copy of the fixture's profile.
func copyOf(t *testing.T, f *fixture) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(f.dir())))
	return dir
}

func TestMissingFileNamesTheNextStep(t *testing.T) {
	for _, name := range review.Files() {
		f := profiled(t, "c")
		dir := copyOf(t, f)
		must(t, os.Remove(filepath.Join(dir, name)))
		_, err := f.analyze(dir, os.ReadFile)
		if _, shown := fault.From(err); !shown || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestUnreadableSourceIsLeftOutWithAWarning(t *testing.T) {
	f := profiled(t, "c")
	lost, _ := f.find(t, "x = x * 0.5 + 1")
	a, err := f.analyze(f.dir(), func(path string) ([]byte, error) {
		if path == lost {
			return nil, fs.ErrNotExist
		}
		return os.ReadFile(path)
	})
	must(t, err)
	if len(a.Overlapping(lost, 1, 1000)) > 0 || len(a.Loops) == 0 || len(a.Warnings) != 1 || !strings.Contains(a.Warnings[0], "blocked.c") {
		t.Errorf("%d loops, warnings %q", len(a.Loops), a.Warnings)
	}
}

// A project gathered elsewhere may have sources that no longer match, and any file may be cut short.
func TestDamageNeverPanics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"c", "cpp"} {
		f := profiled(t, name)
		for _, damaged := range review.Files() {
			dir := copyOf(t, f)
			path := filepath.Join(dir, damaged)
			text, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, text[:random.IntN(len(text))], 0o600))
			read := func(path string) ([]byte, error) {
				text, err := os.ReadFile(path)
				return text[:len(text)-random.IntN(len(text)/2)], err
			}
			if a, err := f.analyze(dir, read); err == nil {
				a.Worthwhile()
				if slices.ContainsFunc(a.Warnings, func(w string) bool { return strings.Contains(w, "could not be analysed") }) {
					t.Errorf("with %s cut short: %q", damaged, a.Warnings)
				}
			} else if _, shown := fault.From(err); !shown {
				t.Errorf("with %s cut short: %v", damaged, err)
			}
		}
	}
}

func TestSameInputSameAnswer(t *testing.T) {
	f := profiled(t, "cpp")
	again, err := f.analyze(f.dir(), os.ReadFile)
	must(t, err)
	for i, l := range f.analysis.Loops {
		if other := again.Loops[i]; l.Pragma != other.Pragma || !slices.Equal(l.Blockers, other.Blockers) || !slices.Equal(l.Unobserved, other.Unobserved) {
			t.Errorf("line %d: %+v, then %+v", l.Line, l, other)
		}
	}
}

func BenchmarkAnalyze(b *testing.B) {
	f := profiled(b, "c")
	b.ReportAllocs()
	for b.Loop() {
		_, err := f.analyze(f.dir(), os.ReadFile)
		must(b, err)
	}
}

func TestCountsOfLoopsThatTheProfilerMerges(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"main.c": "int row(int);\nint out[10];\nint main(void) {\n  for (int i = 0; i < 10; i++)\n    out[i] = row(i);\n}\n",
		"row.c":  "int row(int i) {\n  int sum = 0;\n  for (int k = 0; k < 7; k++)\n    sum += i * k;\n  return sum;\n}\n",
	} {
		must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	f := profileDir(t, root)
	caller, callee := f.around(t, "out[i] =")[0], f.around(t, "sum +=")[0]
	if got := []int64{caller.Iterations, caller.Entries, callee.Iterations, callee.Entries}; !slices.Equal(got, []int64{10, 1, 70, 10}) {
		t.Errorf("iterations and entries %v", got)
	}
}
