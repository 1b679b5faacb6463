package loops_test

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

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/loops"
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
	if !callee.Inside(caller) || !slices.ContainsFunc(caller.Unseen, func(s string) bool { return strings.Contains(s, "far_fill (main.c)") }) {
		t.Errorf("a call into another file: parents %v, unseen %q", callee.Parents, caller.Unseen)
	}
}

func TestBlockersNameLinesAndRemedies(t *testing.T) {
	f := profiled(t, "c")
	_, line := f.find(t, "b[i] = a[i - 1];")
	l := f.around(t, "b[i] = a[i - 1];")[0]
	want := []loops.Blocker{{
		Kind: loops.Flow, Variable: "a", FileID: l.FileID, Line: line - 1, Proven: true,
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
		id, line := f.find(t, tc.text)
		var got []int
		for _, l := range f.analysis.Carriers(loops.Dependence{Type: tc.kind, SourceFile: id, SourceLine: line, SinkFile: id, SinkLine: line, Variable: tc.variable}) {
			got = append(got, slices.Index(f.around(t, tc.text), l))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: carried at depths %v, want %v", tc.text, got, tc.want)
		}
	}
}

func TestSourcesAsUsersSaveThem(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"common.h", "main.c", "parallel.c", "blocked.c"} {
		text, err := os.ReadFile(filepath.Join("testdata", "c", name))
		must(t, err)
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), []byte("  "), []byte("\t"))
		must(t, os.WriteFile(filepath.Join(root, name), append([]byte("\xef\xbb\xbf/* caf\xe9 */\r\n"), text...), 0o600))
	}
	f := profileDir(t, root)
	f.checkLabels(t)
	for _, c := range f.analysis.Candidates(nil) {
		for _, e := range c.Edits {
			if text := strings.Join(e.Lines, ""); strings.ContainsAny(text, "\r\n") || !strings.HasPrefix(text, "\t") {
				t.Errorf("edit %+v", e)
			}
		}
	}
}

// copyOf returns the input for a copy of the fixture's profile.
func copyOf(t *testing.T, f *fixture) loops.Input {
	t.Helper()
	in := f.input()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(in.Dir)))
	in.Dir = dir
	return in
}

func TestMissingFileNamesTheNextStep(t *testing.T) {
	for _, name := range loops.Files() {
		in := copyOf(t, profiled(t, "c"))
		must(t, os.Remove(filepath.Join(in.Dir, name)))
		_, err := loops.Analyze(in)
		if _, shown := fault.From(err); !shown || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestUnreadableSourceIsLeftOutWithAWarning(t *testing.T) {
	f := profiled(t, "c")
	lost, _ := f.find(t, "x = x * 0.5 + 1")
	in := f.input()
	read := in.Source
	in.Source = func(id int) ([]byte, error) {
		if id == lost {
			return nil, fs.ErrNotExist
		}
		return read(id)
	}
	a, err := loops.Analyze(in)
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
		for _, damaged := range loops.Files() {
			in := copyOf(t, f)
			path := filepath.Join(in.Dir, damaged)
			text, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, text[:random.IntN(len(text))], 0o600))
			read := in.Source
			in.Source = func(id int) ([]byte, error) {
				text, err := read(id)
				return text[:len(text)-random.IntN(len(text)/2)], err
			}
			if a, err := loops.Analyze(in); err == nil {
				a.Candidates(nil)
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
	again, err := loops.Analyze(f.input())
	must(t, err)
	for i, l := range f.analysis.Loops {
		if other := again.Loops[i]; l.Pragma != other.Pragma || !slices.Equal(l.Blockers, other.Blockers) || !slices.Equal(l.Unseen, other.Unseen) {
			t.Errorf("line %d: %+v, then %+v", l.Line, l, other)
		}
	}
}

func BenchmarkAnalyze(b *testing.B) {
	in := profiled(b, "c").input()
	b.ReportAllocs()
	for b.Loop() {
		_, err := loops.Analyze(in)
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
