package cover

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// counted takes a text in which » begins a stretch that ran, « one that did not, and ¦ one with no code.
func counted(marked string) (text string, counts Counts) {
	at := Position{1, 1}
	for _, r := range marked {
		if s, isMark := map[rune]state{'»': ran, '«': notRun, '¦': noCode}[r]; isMark {
			counts = append(counts, stretch{at, s})
		} else if text, at.Column = text+string(r), at.Column+1; r == '\n' {
			at = Position{at.Line + 1, 1}
		}
	}
	return text, counts
}

func TestOnlyTheChangedTokensCount(t *testing.T) {
	const before = "int f(int n) {\n  a();\n  if (n) b(1);\n}\nint g(int n) {\n  c();\n  d();\n}\n"
	for name, c := range map[string]struct {
		after string
		want  Result
	}{
		"a branch not taken, on a line that ran": {"int f(int n) »{\n  a();\n  if (n) «b(2)»;\n}¦\nint g(int n) «{\n  c();\n  d();\n}¦\n", Result{NotRun: []int{3}}},
		"a condition and its branch":             {"int f(int n) »{\n  a();\n  if (!n) «b(2)»;\n}¦\nint g(int n) «{\n  c();\n  d();\n}¦\n", Result{[]int{3}, []int{3}}},
		"a heading":                              {"int f(int n) »{\n  a();\n  if (n) b(1);\n}¦\nint g(long n) «{\n  c();\n  d();\n}¦\n", Result{NotRun: []int{5}}},
		"removed statements":                     {"int f(int n) »{\n  if (n) b(1);\n}¦\nint g(int n) «{\n  d();\n}¦\n", Result{[]int{2}, []int{5}}},
		"an include and a global":                {"#include <math.h>\nint z;\nint f(int n) »{\n  a();\n  if (n) b(1);\n}¦\nint g(int n) «{\n  c();\n  d();\n}¦\n", Result{}},
	} {
		after, counts := counted(c.after)
		if diff := cmp.Diff(c.want, Compare([]byte(before), []byte(after)).Judge([]Counts{counts})); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestCommentsAndLayoutAreNoChange(t *testing.T) {
	before := []byte("int f() { return g(\"a // b\", '\"'); }\n")
	if c := Compare(before, []byte("\ufeff/* caf\xe9\r\n */ int f()\r\n{ // why\r\n  return g(\"a // b\",\\\r\n '\"');\r\n}\r\n")); !c.Empty() {
		t.Errorf("changed %v, removed %v", c.Lines, c.Removed)
	}
	if Compare(before, []byte(strings.Replace(string(before), "// b", "// c", 1))).Empty() {
		t.Error("a string was taken for a comment")
	}
}

func TestADirectiveIsChangedByAnyOfItsLines(t *testing.T) {
	const before = "#pragma omp parallel \\\n  private(x) shared(y)\n// #pragma omp task\n  # pragma omp simd\nfor (;;);\n"
	got := Compare([]byte(before), []byte(strings.Replace(before, "private(x) ", "", 1))).Directives()
	if diff := cmp.Diff([]Directive{{1, "parallel", true}, {4, "simd", false}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnyRunOrInstanceThatReachesALineCounts(t *testing.T) {
	change := Compare(nil, []byte("a();\nb();\nc();\nd();\n"))
	llvm, err := ReadLLVM(strings.NewReader(`{"data": [{"files": [{"filename": "/p/x/../a.c",
		"segments": [[1,1,5,true,true,false], [2,1,0,true,true,false], [3,1,0,false,true,false], [4,1,0,false,false,false]]}]}]}`))
	if diff := cmp.Diff(Result{[]int{1}, []int{2, 3}}, change.Judge(llvm["/p/a.c"])); err != nil || diff != "" {
		t.Error(err, diff)
	}
	gcov, err := ReadGcov(strings.NewReader(`{"files": [{"file": "/p/a.c", "lines": [{"line_number": 2, "count": 1}, {"line_number": 2, "count": 0}]}]} {"files": []}`))
	if diff := cmp.Diff(Result{[]int{1, 2}, []int{3}}, change.Judge(append(llvm["/p/a.c"], gcov["/p/a.c"]...))); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func FuzzAChangeStaysInsideItsText(f *testing.F) {
	f.Add("#pragma omp for\nf(1);", "#\n#pragma omp\nf(/*")
	f.Fuzz(func(t *testing.T, before, after string) {
		change := Compare([]byte(before), []byte(after))
		lines := change.Judge([]Counts{NotBuilt}).NotRun
		for _, d := range change.Directives() {
			lines = append(lines, d.Line)
		}
		for _, line := range lines {
			if line < 1 || line > 1+strings.Count(after, "\n") {
				t.Fatalf("line %d", line)
			}
		}
		if !Compare([]byte(after), []byte(after)).Empty() {
			t.Fatal("a text differs from itself")
		}
	})
}
