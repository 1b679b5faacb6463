package syntax_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax/syntaxtest"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func names(program *syntax.Program) (names []string) {
	for _, f := range program.Functions {
		names = append(names, filepath.Base(f.File.Path)+" "+f.Name)
	}
	slices.Sort(names)
	return names
}

// spy makes a request log its calls of clang, and returns a count of those that hold a word.
func spy(t *testing.T, r *syntax.Request) func(word string) int {
	dir := t.TempDir()
	script := "#!/bin/sh\necho \"$*\" >>\"$0.log\"\nexec '" + r.Clang + "' \"$@\"\n"
	r.Clang, r.Cache = filepath.Join(dir, "clang"), filepath.Join(dir, "cache")
	if err := os.WriteFile(r.Clang, []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	log := r.Clang + ".log"
	return func(word string) int { return strings.Count(string(must(os.ReadFile(log))), word) }
}

var units = map[string]string{
	"all.h": `#pragma once
struct Shape { virtual int area(); int side; };
struct Box { Box(); int size(); };
template <class T> T twice(T x) { return x + x; }
extern int (*const table[])(int);
int near(int), far(int), pointed(int), unused(int);
extern int shared, mine;`,
	"hot.cpp": `#include "all.h"
int mine;
int hot(Shape &s) { Box b; return near(twice(1)) + s.area() + table[0](shared + mine); }
int cold() { return unused(1); }`,
	"sub dir/near.cpp": "\ufeff#include \"../all.h\"\r\n#define DEFINE(f) int f(int x)\r\nDEFINE(near) { return far(x); }\r\n",
	"far.cpp":          "#include \"all.h\"\nint far(int x) { return x; }",
	"box.cpp":          "#include \"all.h\"\nBox::Box() {}",
	"circle.cpp":       "#include \"all.h\"\nstruct Circle : Shape { int area() { return 3; } };",
	"table.cpp":        "#include \"all.h\"\nint (*const table[])(int) = {pointed};",
	"pointed.cpp":      "#include \"all.h\"\nint pointed(int x) { return x; }",
	"unused.cpp":       "#include \"all.h\"\nint Box::size() { return 1; }\nint unused(int x) { if (far(x)) { return shared++; } return 0; }",
}

func TestOnlyTheNeededUnitsAreDumped(t *testing.T) {
	r := syntaxtest.Request(t, syntaxtest.Write(t, units), "-fipa-pta", "-mfpmath=both", "-MD", "-o", "x.o", "-Werror")
	calls := spy(t, &r)
	r.Home = "/home"
	r.Want = []evidence.Place{{File: "/home/hot.cpp", Line: 3}}
	program := must(syntax.Parse(t.Context(), r))
	want := []string{"all.h twice", "box.cpp Box::Box", "circle.cpp Circle::area", "far.cpp far", "hot.cpp cold", "hot.cpp hot", "near.cpp near", "pointed.cpp pointed"}
	if diff := cmp.Diff(want, names(program)); diff != "" || len(program.Warnings) > 0 {
		t.Fatal(diff, program.Warnings)
	}
	if program.SeesAll("shared") || program.SeesAll("far") || !program.SeesAll("mine") {
		t.Error("what unused.cpp mentions is not told apart")
	}
	near := program.FunctionsAt(evidence.Place{File: "/home/sub dir/near.cpp", Line: 3})[0]
	if call := near.Body.Kid(0).Kid(0); near.File.Source(call) != "far(x)" || call.Callee().Func.Body == nil {
		t.Errorf("%q is not linked", near.File.Source(call))
	}

	// Another copy shares the cache, until a comment moves the code of a header.
	dumps, again := calls("-ast-dump"), syntaxtest.Request(t, syntaxtest.Write(t, units), r.Build[0].Args...)
	r.Root, r.Build = again.Root, again.Build
	if diff := cmp.Diff(want, names(must(syntax.Parse(t.Context(), r)))); diff != "" || calls("-ast-dump") != dumps {
		t.Errorf("%d dumps after %d\n%s", calls("-ast-dump"), dumps, diff)
	}
	if err := os.WriteFile(filepath.Join(r.Root, "all.h"), []byte(strings.Replace(units["all.h"], "once", "once // moved", 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	r.Want = []evidence.Place{{File: "/home/all.h", Line: 4}, {File: "/home/hot.cpp", Line: 4}}
	twice := must(syntax.Parse(t.Context(), r)).FunctionsAt(r.Want[0])[0]
	if got := twice.File.Source(twice.Body); got != "{ return x + x; }" {
		t.Errorf("the stale tree gives %q", got)
	}
}

func TestOfALargeProjectOnlyTheLoopsCalleesAreRead(t *testing.T) {
	r := syntaxtest.Request(t, syntaxtest.Write(t, map[string]string{
		"main.c":  "void set_up(void), work(void);\nint main(void) {\n set_up();\n for (;;)\n  work();\n}",
		"work.c":  "void work(void) {}",
		"large.c": "void set_up(void) { int rare;" + strings.Repeat("rare++;\n", 60000) + "}",
	}))
	r.Want = []evidence.Place{{File: filepath.Join(r.Home, "main.c"), Line: 3}, {File: filepath.Join(r.Home, "main.c"), Line: 5}}
	program := must(syntax.Parse(t.Context(), r))
	if diff := cmp.Diff([]string{"main.c main", "work.c work"}, names(program)); diff != "" || program.SeesAll("rare") {
		t.Error(diff)
	}
}

func TestAVeryLargeHeaderIsALibrary(t *testing.T) {
	part := strings.Repeat("extern int "+strings.Repeat("x", 500)+";\n", 1000)
	r := syntaxtest.Request(t, syntaxtest.Write(t, map[string]string{
		"src/a.c":   "#include \"own.h\"\nint main(void) { return own(); }",
		"src/own.h": "#include \"../big/all.h\"\nstatic int own(void) { return big(); }",
		"big/all.h": "#pragma once\n#include \"a.h\"\n#include \"b.h\"\nstatic int big(void) { return 1; }",
		"big/a.h":   part, "big/b.h": part,
	}))
	calls := spy(t, &r)
	r.Build = append(r.Build, r.Build[0])
	r.Build[1].Args = []string{"-fPIC", "-DPIC"}
	program := must(syntax.Parse(t.Context(), r))
	if diff := cmp.Diff([]string{"a.c main", "own.h own"}, names(program)); diff != "" || calls("-include-pch") != 1 || calls("-ast-dump") != 1 {
		t.Error(diff, calls("-include-pch"), calls("-ast-dump"))
	}
	if len(program.Warnings) != 1 || !strings.Contains(program.Warnings[0], "big/all.h brings more") {
		t.Error(program.Warnings)
	}
}

func TestLibrariesArePrecompiledWhereThatChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("parses the C++ library")
	}
	for name, c := range map[string]struct {
		before      string
		precompiled bool
	}{
		"macros and code come first":     {"#define NDEBUG\nint early;\n#define RESULT 1\n", true},
		"a library's macro is asked for": {"#define NDEBUG\n#ifdef assert\n#define RESULT 2\n#else\n#define RESULT 1\n#endif\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			r := syntaxtest.Request(t, syntaxtest.Write(t, map[string]string{
				"a.h":   "#ifndef A_H\n#define A_H\ninline int one() { return RESULT; }\n#include <cassert>\n#include <vector>\n#endif\n",
				"a.cpp": c.before + "#include \"a.h\"\nint main() { assert(one()); return std::vector<int>(2).size(); }\n",
			}))
			calls := spy(t, &r)
			program := must(syntax.Parse(t.Context(), r))
			if diff := cmp.Diff([]string{"a.cpp main", "a.h one"}, names(program)); diff != "" {
				t.Fatal(diff, program.Warnings)
			}
			if got := program.Functions[0].Body.Kid(0).Kid(0).Op; got != "1" {
				t.Errorf("one returns %s", got)
			}
			if (calls("-include-pch") == 1) != c.precompiled || calls("-ast-dump") != 1 {
				t.Errorf("%d dumps, %d of them with a precompiled header", calls("-ast-dump"), calls("-include-pch"))
			}
		})
	}
}

func TestDirectivesAreListedAndTheirLoopsStayPlain(t *testing.T) {
	program := syntaxtest.Source(t, "a.c", `#define SIMD _Pragma("omp simd")
void f(int *a) {
#ifdef _OPENMP
#pragma omp parallel \
  for
#else
#pragma unroll
#endif
  for (int i = 0; i < 8; i++) a[i] = 0;
  SIMD
  for (int i = 0; i < 8; i++) a[i] = 0;
}`)
	f := program.Functions[0]
	if diff := cmp.Diff([]compiler.Pragma{{Line: 4, Text: "omp parallel for"}, {Line: 10, Text: "omp simd"}}, f.File.Pragmas); diff != "" || !f.Body.Kid(0).IsLoop() {
		t.Error(diff)
	}
	for i, want := range [][]string{{"parallel for"}, {"simd"}} {
		if loop := f.Body.Kid(i); !slices.Equal(f.File.Directives(loop), want) || f.File.Directives(loop.Body()) != nil {
			t.Errorf("loop %d is under %q", i, f.File.Directives(loop))
		}
	}
}

func TestARejectedUnitIsAWarning(t *testing.T) {
	r := syntaxtest.Request(t, syntaxtest.Write(t, map[string]string{"good.c": "int f(void) { return g(); }", "bad.c": "int g(void) { return f() + nope; }"}))
	program := must(syntax.Parse(t.Context(), r))
	if len(program.Functions) != 1 || len(program.Warnings) != 1 || !strings.Contains(program.Warnings[0], "it: bad.c:1:28: error: use of undeclared") || program.SeesAll("f") {
		t.Errorf("got %q and %q", names(program), program.Warnings)
	}
}
