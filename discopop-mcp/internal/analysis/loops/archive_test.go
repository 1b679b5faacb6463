package loops_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/probe"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

var update = flag.Bool("update", false, "run the archives' programs under the probe, and rewrite their evidence and answers")

// An archive in testdata has a program, with the verdict of a loop as a comment on its line.
// Its first lines say what it is about, and these may follow:
//
//	run: ARGS         the probe runs the program so, and the archive keeps the result as "evidence"
//	other-run: ARGS   with the suggestions applied, it must print the same for these too
//
// A file "answer" has the blockers, assumptions and edits of the loops with such a comment.
type archive struct {
	*txtar.Archive
	path, home string
	program    *syntax.Program
}

func eachArchive(t *testing.T, test func(*testing.T, *archive)) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			test(t, &archive{Archive: must(txtar.ParseFile(path)), path: path})
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (a *archive) values(key string) (all []string) {
	for line := range strings.Lines(string(a.Comment)) {
		if value, found := strings.CutPrefix(line, key+":"); found {
			all = append(all, strings.TrimSpace(value))
		}
	}
	return all
}

func (a *archive) file(name string) *txtar.File {
	if i := slices.IndexFunc(a.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return &a.Files[i]
	}
	return nil
}

func (a *archive) sources() map[string]string {
	files := map[string]string{}
	for _, f := range a.Files {
		if filepath.Ext(f.Name) != "" {
			files[f.Name] = string(f.Data)
		}
	}
	return files
}

var (
	longPlace  = regexp.MustCompile(`"file":"([^"]*)","line":(\d+),"column":(\d+)`)
	shortPlace = regexp.MustCompile(`([\w.]+):(\d+):(\d+)`)
)

// analyze judges every loop, with the stored evidence if there is any.
func (a *archive) analyze(t *testing.T) *loops.Analysis {
	a.home = syntaxtest.Write(t, a.sources())
	a.program = syntaxtest.Dir(t, a.home)
	stored := a.file("evidence")
	if stored == nil {
		return loops.Analyze(a.program, nil)
	}
	if *update {
		text := longPlace.ReplaceAllString(string(must(json.Marshal(a.probe(t)))), "$1:$2:$3")
		stored.Data = []byte(regexp.MustCompile(`\{[\w.:]+,"coverage"`).ReplaceAllString(strings.ReplaceAll(text, a.home+"/", ""), "\n$0") + "\n")
	}
	var ev evidence.Evidence
	text := strings.ReplaceAll(shortPlace.ReplaceAllString(string(stored.Data), `"file":"$1","line":$2,"column":$3`), `"file":"`, `"file":"`+a.home+"/")
	if err := json.Unmarshal([]byte(text), &ev); err != nil {
		t.Fatal(err)
	}
	return loops.Analyze(a.program, &ev)
}

func (a *archive) probe(t *testing.T) *evidence.Evidence {
	var places []evidence.Place
	for _, l := range loops.Analyze(a.program, nil).Loops {
		if label(l) != "" {
			places = append(places, l.Place)
		}
	}
	clang, plan, out, files := must(toolchain.FindClang()), probe.NewPlan(a.program, places), t.TempDir(), a.sources()
	for path, text := range plan.Sources() {
		files[filepath.Base(path)] = string(text)
	}
	runtime := must(probe.Build(t.Context(), clang, t.TempDir()))
	dir := build(t, files, clang.Clang, clang.ClangXX, slices.Concat(runtime.Compile, runtime.Link)...)
	run(t, dir, a.values("run")[0], plan.Env(out, time.Minute)...)
	ev := must(plan.Read(t.Context(), out, sample.Sources{Symbolizer: clang.Symbolizer, Copy: dir, Root: a.home}))
	ev.Calls = slices.DeleteFunc(ev.Calls, func(c evidence.Call) bool { return !strings.HasPrefix(c.Callee.File, a.home) })
	return ev
}

func build(t *testing.T, files map[string]string, cc, cxx string, flags ...string) (dir string) {
	t.Helper()
	units := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !project.IsUnit(name) })
	if filepath.Ext(units[0]) == ".cpp" {
		cc = cxx
	}
	cmd := exec.CommandContext(t.Context(), cc, slices.Concat(units, flags, []string{"-lm"})...)
	cmd.Dir = syntaxtest.Write(t, files)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cc, err, out)
	}
	return cmd.Dir
}

func run(t *testing.T, dir, args string, env ...string) string {
	cmd := exec.CommandContext(t.Context(), "./a.out", strings.Fields(args)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.Output()
	return fmt.Sprintln(string(out), err)
}

var labelComment = regexp.MustCompile(`// ((?:parallel|blocked|doubtful).*)`)

func label(l *loops.Loop) string {
	f := l.Func.File
	begin, end := f.LineBounds(l.Line)
	if match := labelComment.FindSubmatch(f.Text[begin:end]); match != nil && f.StartsLine(l.Node.Begin) {
		return string(match[1])
	}
	return ""
}

// summary writes a verdict in the form of a label.
func summary(l *loops.Loop) string {
	if l.Verdict == loops.Parallel {
		return "parallel" + strings.TrimPrefix(l.Pragma, loops.ParallelFor)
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

// edited returns the sources with the first suggestion of each labelled loop.
func (a *archive) edited(analysis *loops.Analysis) map[string]string {
	edits, files := map[string][]edit.Edit{}, a.sources()
	for _, l := range analysis.Loops {
		if label(l) != "" && len(l.Suggestions) > 0 {
			for _, e := range l.Suggestions[0].Edits {
				edits[filepath.Base(e.File)] = append(edits[filepath.Base(e.File)], e)
			}
		}
	}
	for name := range edits {
		files[name] = string(edit.Apply([]byte(files[name]), edits[name]))
	}
	return files
}

func (a *archive) answer(analysis *loops.Analysis) string {
	var text strings.Builder
	for _, l := range analysis.Loops {
		for _, b := range l.Blockers {
			if label(l) != "" {
				fmt.Fprintf(&text, "%d: %s %s\n", l.Line, b.Text, b.Remedy)
			}
		}
		for _, s := range l.Suggestions {
			if label(l) != "" && len(s.Costs) > 0 {
				fmt.Fprintf(&text, "%d costs: %s\n", l.Line, strings.Join(s.Costs, "; "))
			}
		}
	}
	for _, v := range loops.CheckDirectives(a.program) {
		fmt.Fprintf(&text, "%d violates: lines %d and %d, needs %q. %s\n", v.Loop.Line, v.First.Line, v.Second.Line, v.Clause, v.Text)
	}
	before, after := a.sources(), a.edited(analysis)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		for line := range strings.Lines(unidiff.Text(name, name, before[name], after[name])) {
			if strings.ContainsAny(line[:1], "+-") && !strings.HasSuffix(line, name+"\n") {
				text.WriteString(line)
			}
		}
	}
	return text.String()
}

func TestVerdicts(t *testing.T) {
	eachArchive(t, func(t *testing.T, a *archive) {
		analysis, labels := a.analyze(t), 0
		for _, l := range analysis.Loops {
			if want := label(l); want != "" {
				if labels++; summary(l) != want {
					t.Errorf("%s:%d: got %q, want %q\n%+v", filepath.Base(l.File), l.Line, summary(l), want, l.Blockers)
				}
			}
		}
		for _, text := range a.sources() {
			labels -= len(labelComment.FindAllString(text, -1))
		}
		if labels != 0 || len(analysis.Warnings) > 0 {
			t.Errorf("%d labels are on no loop; warnings: %q", -labels, analysis.Warnings)
		}
		if want := a.file("answer"); want != nil && *update {
			want.Data = []byte(a.answer(analysis))
		} else if want != nil {
			if diff := cmp.Diff(string(want.Data), a.answer(analysis)); diff != "" {
				t.Errorf("the answer differs; if it is right now, run with -update (-want +got):\n%s", diff)
			}
		}
		if *update {
			must(0, os.WriteFile(a.path, txtar.Format(a.Archive), 0o644))
		}
	})
}

func TestSuggestionsAreRightOnOtherInputsWithBothCompilers(t *testing.T) {
	if testing.Short() || *update {
		t.Skip("builds and runs the programs")
	}
	clang := must(toolchain.FindClang())
	eachArchive(t, func(t *testing.T, a *archive) {
		if a.values("other-run") == nil {
			return
		}
		edited, serial := a.edited(a.analyze(t)), build(t, a.sources(), "gcc", "g++")
		for _, parallel := range []string{build(t, edited, "gcc", "g++", "-fopenmp", "-O1"), build(t, edited, clang.Clang, clang.ClangXX, "-fopenmp")} {
			for _, args := range append(a.values("run"), a.values("other-run")...) {
				if diff := cmp.Diff(run(t, serial, args), run(t, parallel, args, "OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive")); diff != "" {
					t.Errorf("with %q (-serial +parallel):\n%s", args, diff)
				}
			}
		}
	})
}

func TestBareCarriageReturnsKeepTheVerdictAndAreNamed(t *testing.T) {
	a := loops.Analyze(syntaxtest.Source(t, "mac.c", "int f(int n) {\r  int sum = 0;\r  for (int i = 0; i < n; i++)\r    sum += i;\r  return sum;\r}\r"), nil)
	if l := a.Loops[0]; l.Line != 3 || l.Verdict != loops.Parallel || len(l.Suggestions) > 0 || len(a.Warnings) != 1 || !strings.Contains(a.Warnings[0], "mac.c end in a bare CR") {
		t.Errorf("line %d is %s with %q; warnings %q", l.Line, l.Verdict, l.Pragma, a.Warnings)
	}
}

func FuzzParseDirective(f *testing.F) {
	f.Add("parallel for schedule(dynamic, f(2)) reduction(+: a[:n]), nowait")
	f.Add("critical(name")
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range loops.ParseDirective(text).Written {
			if !strings.Contains(text, c.Name) || !strings.Contains(text, c.Argument) {
				t.Errorf("%q has no clause %q", text, c.Argument)
			}
		}
	})
}
