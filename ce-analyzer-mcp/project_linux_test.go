package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// checkout is a directory of a test's own, as a user's project.
type checkout struct {
	t    *testing.T
	root string
}

func newCheckout(t *testing.T, files map[string]string) checkout {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := checkout{t, filepath.Join(parent, "my project")}
	for name, content := range files {
		c.write(name, content)
	}
	return c
}

func (c checkout) path(name string) string { return filepath.Join(c.root, name) }

// write puts the root in place of each ROOT.
func (c checkout) write(name, content string) {
	c.t.Helper()
	c.must(os.MkdirAll(filepath.Dir(c.path(name)), 0o700))
	c.must(os.WriteFile(c.path(name), []byte(strings.ReplaceAll(content, "ROOT", c.root)), 0o700))
}

func (c checkout) replace(name, old, text string) {
	c.t.Helper()
	content, err := os.ReadFile(c.path(name))
	if c.must(err); !strings.Contains(string(content), old) {
		c.t.Fatalf("%s lacks %q", name, old)
	}
	c.write(name, strings.Replace(string(content), old, text, 1))
}

func (c checkout) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c checkout) sh(script string) string {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = c.root, append(gitIdentity(), "PATH="+os.Getenv("PATH"), "HOME="+c.t.TempDir())
	output, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func gitIdentity() []string {
	return []string{"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid"}
}

const commitAll = "git init -q; git add -A; git commit -qm files"

// serve starts a server whose root is set once the test has made it.
func serve(t *testing.T, files map[string]string) (session, checkout) {
	t.Helper()
	c := newCheckout(t, files)
	return local(t, "CE_PROJECT_ROOT="+c.root), c
}

// database lists commands that run in build/. Each ends in its source.
func database(commands ...string) string {
	var entries []string
	for _, command := range commands {
		entries = append(entries, fmt.Sprintf(`{"directory": "ROOT/build", "command": %q, "file": %q}`, command, command[strings.LastIndexByte(command, ' ')+1:]))
	}
	return "[" + strings.Join(entries, ",\n") + "]"
}

func againstHEAD(path string, more object) object {
	arguments := object{"path": path, "cases": list{object{"label": "before", "revision": "HEAD"}, object{"label": "after"}}}
	maps.Copy(arguments, more)
	return arguments
}

const kernelsHeader = `#pragma once
#include "detail/scale.h"
template <class T> void smooth(T* a, int n) {
  for (int i = 1; i < n; ++i)
    a[i] += a[i - 1];
}
template <class T> [[gnu::noinline]] T weigh(T x) { return scale(x) + OFFSET; }
inline int* nothing() { return 0; }
`

func library(cxx, cc string) map[string]string {
	return map[string]string{
		".gitignore":                 "build\n",
		"include/lib/kernels.h":      kernelsHeader,
		"include/lib/detail/scale.h": "#include \"../factor.h\"\ninline int scale(int x) {\n  return x * factor;\n}\n",
		"include/lib/factor.h":       "const int factor = 1001;\n",
		"src/kernels.cpp": "#include <lib/kernels.h>\n#include \"config.h\"\nint heavy(int x) { return weigh(x) ^ VERSION; }\n" +
			"const char* where() { return __FILE__; }\nint plain(int x) { return x + 1; }\nint table[2] = {1, 2};\n",
		"src/filter.cpp": "#include <lib/kernels.h>\nvoid filter(float* a, int n) { smooth(a, n); }\n",
		"src/old.c":      "int size(void) { int class = sizeof 'a'; return class + KIND; }\n",
		"build/config.h": "#define VERSION 77\n",
		"build/compile_commands.json": database(
			"ccache "+cxx+" -DOFFSET=5 -I../include -I. -O2 -g -MD -MF k.d -o k.o -c ../src/kernels.cpp",
			cxx+" -DOFFSET=5 '-IROOT/include' -O3 -march=x86-64 -flto -o f.o -c ../src/filter.cpp",
			cc+" -DKIND=10 -std=c99 -O2 -o shared/old.o -c ../src/old.c", cc+" -DKIND=20 -O2 -o static/old.o -c ../src/old.c",
		),
	}
}

func eachCompiler(t *testing.T, test func(t *testing.T, s session, c checkout)) {
	t.Helper()
	for cxx, cc := range map[string]string{"g++": "cc", "clang++": "clang"} {
		t.Run(cxx, func(t *testing.T) {
			s, c := serve(t, library(cxx, cc))
			test(t, s, c)
		})
	}
}

func TestProjectFiles(t *testing.T) {
	eachCompiler(t, func(t *testing.T, s session, c checkout) {
		ask := func(path, function string) document {
			return s.call(t, "compile_cpp", object{"path": path, "function": function})
		}
		ask("src/kernels.cpp", "heavy").is(object{
			"status": "success", "cache_hit": false, "warnings": list{}, "build.database": "build/compile_commands.json", "build.flags": "-DOFFSET=5 -O2",
		}).holds("assembly.items", "77").holds("compiler.name", map[bool]string{true: "clang", false: "gcc"}[strings.Contains(t.Name(), "clang")])
		ask(c.path("src/kernels.cpp"), "where").is(object{"cache_hit": true}).holds("assembly.items", `"../src/kernels.cpp"`)
		ask("include/lib/kernels.h", "weigh").is(object{"build.unit": "src/kernels.cpp", "function.name": "int weigh<int>(int)"})
		ask("src/kernels.cpp", "scale").is(object{"inlined_into.items.*.name": list{"int weigh<int>(int)"}}).holds("assembly.items", "1001")
		ask("include/lib/kernels.h", "smooth").is(object{"build.unit": "src/filter.cpp"}).holds("assembly.items", "addss").holds("warnings", "-flto")
		s.call(t, "compile_cpp", object{"path": "include/lib/kernels.h", "optimization_pass": "vectorize", "optimization_line": 4}).
			holds("optimization.items.*.display", "not vectorized").holds("optimization.items.0.source.file", "include/lib/kernels.h")

		ask("src/old.c", "size").is(object{"build.language": "c"}).holds("assembly.items", "14").holds("warnings", "static/old.o")
		s.call(t, "compile_cpp", object{"path": "src/old.c", "unit": "static/old.o", "function": "size"}).holds("assembly.items", "24")
		s.call(t, "compile_cpp", object{"path": "include/lib/factor.h", "unit": "src/old.c"}).holds("warnings", "path_not_included")

		// Neither an edit of the same size nor a header that hides another is answered from memory.
		c.replace("build/config.h", "77", "78")
		ask("src/kernels.cpp", "heavy").holds("assembly.items", "78")
		c.write("src/config.h", "#define VERSION 79\n")
		ask("src/kernels.cpp", "heavy").holds("assembly.items", "79")

		c.replace("include/lib/factor.h", "1001", "oops")
		ask("src/kernels.cpp", "heavy").is(object{"status": "failed"}).holds("diagnostics.items.*.tag", "file:include/lib/factor.h line:1")
	})
}

func TestProjectFlags(t *testing.T) {
	s, c := serve(t, map[string]string{"a.cpp": "#include <k.h>\nint f() { return K + V; }\n", "inc/k.h": "const int K = 40;\n", "new.cpp": "int g() { return V; }\n"})
	ask := func(more object) document {
		maps.Copy(more, object{"path": "a.cpp", "function": "f"})
		return s.call(t, "compile_cpp", more)
	}
	ask(object{"compiler_arguments": list{"-Iinc", "-DV=2"}}).holds("assembly.items", "42").holds("warnings", "CMAKE_EXPORT_COMPILE_COMMANDS")
	c.write("build/compile_commands.json", `[{"directory": "ROOT", "file": "a.cpp"`)
	ask(object{}).is(object{"status": "failed", "warnings.*.code": list{"file_unavailable", "no_compilation_database", "database_unreadable"}})
	c.write("build/flags.rsp", "-I../inc\r\n-DV=3\r\n")
	c.write("build/compile_commands.json", database("g++ @flags.rsp -O2 -Werror -Wlogical-op -fno-tree-pre -mno-avx256-split-unaligned-load -c ../a.cpp"))
	ask(object{}).is(object{"warnings": list{}}).holds("assembly.items", "43")
	ask(object{"compiler_arguments": list{"-UV", "-DV=4"}}).holds("assembly.items", "44")
	ask(object{"compiler": "clang-latest"}).holds("assembly.items", "43").holds("warnings", "flags_unknown", "-mno-avx256-split-unaligned-load")
	c.replace("build/compile_commands.json", "g++", "/opt/other/bin/g++")
	ask(object{}).holds("assembly.items", "43").holds("warnings", "compiler_substituted", "/opt/other/bin/g++")
	s.call(t, "compile_cpp", object{"path": "new.cpp", "function": "g"}).holds("assembly.items", "3").holds("warnings", "with the flags of a.cpp")
	s.refuses(t, "compile_cpp", object{}, "source or path")
	s.refuses(t, "compile_cpp", with(object{"path": "a.cpp"}), "not both")
	s.refuses(t, "compare_cpp", with(object{"cases": againstHEAD("", nil)["cases"]}), "cases[0].revision needs path")
	s.call(t, "compile_cpp", with(nil)).is(object{"compiler.requested_selector": "gcc-latest", "build": nil})
	s.call(t, "compare_cpp", againstHEAD("a.cpp", nil)).is(object{"comparisons.0.identical": nil}).holds("cases.0.warnings", "git")
}

func TestProjectAgainstARevision(t *testing.T) {
	eachCompiler(t, func(t *testing.T, s session, c checkout) {
		c.sh(commitAll)
		compare := func(path string, more object) document { return s.call(t, "compare_cpp", againstHEAD(path, more)) }
		compare("src/kernels.cpp", nil).is(object{"comparisons.0.identical": true, "comparisons.0.unchanged_functions": 4}).holds("cases.0.warnings", "build/config.h")

		c.replace("include/lib/factor.h", "1001", "1003")
		compare("include/lib/factor.h", object{"unit": "src/kernels.cpp"}).is(object{
			"comparisons.0.identical": false, "comparisons.0.functions.items.*.name": list{"int weigh<int>(int)"},
		}).holds("comparisons.0.diff.items", "1001", "1003", "@@ int weigh<int>(int)")
		// The nearest unit that includes the header does not use what changed.
		c.replace("include/lib/kernels.h", "+=", "*=")
		c.sh("git commit -qm factor include/lib/factor.h")
		compare("include/lib/kernels.h", nil).is(object{"build.unit": "src/filter.cpp", "comparisons.0.identical": false}).holds("comparisons.0.diff.items", "mulss")

		earlier := object{"cases": list{object{"label": "before", "revision": "HEAD~1"}, object{"label": "after"}}}
		for function, same := range map[string]bool{"scale": false, "heavy": false, "plain": true, "where": true} {
			earlier["function"] = function
			compare("src/kernels.cpp", earlier).is(object{"comparisons.0.identical": same})
		}
		compare("src/kernels.cpp", earlier).is(object{"cases.*.cache_hit": list{true, true}})

		// A header that is gone now, and data that no function refers to.
		c.sh("git mv include/lib/factor.h include/lib/gain.h")
		c.replace("include/lib/detail/scale.h", "factor.h", "gain.h")
		c.replace("src/kernels.cpp", "{1, 2}", "{1, 987}")
		compare("src/kernels.cpp", nil).is(object{"comparisons.0.identical": false, "comparisons.0.functions.items": list{}}).holds("comparisons.0.diff.items", "@@ table", "987")
		compare("include/lib/gain.h", nil).is(object{"comparisons.0.identical": nil}).holds("cases.0.warnings", `not in revision "HEAD"`)
		compare("src/kernels.cpp", object{"cases": list{object{"label": "a", "revision": "--help"}, object{"label": "b"}}}).holds("cases.0.warnings", "no revision")

		compare("include/lib/gain.h", object{"function": "weigh", "cases": list{object{"label": "now"}, object{"label": "idea", "source": "const int factor = 555;"}}}).
			holds("comparisons.0.diff.items", "555")
	})
}

// Each of these leads a compiler from the revision's files back to the working copy.
func TestARevisionsHeadersComeFromThatRevision(t *testing.T) {
	s, c := serve(t, map[string]string{
		".gitignore": "build\n", "one.h": "#define ONE 111\n", "deep/two.data": "#define TWO 222\n", "three.h": "#define THREE 333\n", "sub/four.h": "#define FOUR 444\n",
		"build/pch.h":                 "#include \"ROOT/one.h\"\n",
		"build/made/two.h":            "#include \"../../deep/two.data\"\n",
		"a.cpp":                       "#include <made/two.h>\n#include \"alias.h\"\n#include <four.h>\nvoid g(int, int, int, int);\nvoid f() { g(ONE, TWO, THREE, FOUR); }\n",
		"build/compile_commands.json": database("g++ -O2 -I. -isystem ../sub -Winvalid-pch -include pch.h -c ../a.cpp"),
	})
	c.sh("ln -s three.h alias.h; g++ -O2 -x c++-header build/pch.h; (cd sub; " + commitAll + "); " + commitAll + " 2>/dev/null; git worktree add -q ../other")
	c.sh(`sed -i -E 's/([1-4])$/9/' one.h deep/two.data three.h sub/four.h`)
	s.call(t, "compare_cpp", againstHEAD("a.cpp", nil)).holds("comparisons.0.diff.items", "111", "119", "222", "229", "333", "339", "444", "449")

	// A linked worktree keeps its objects outside its root.
	other := checkout{t, c.path("../other")}
	other.write("one.h", "int f() { return 5; }\n")
	connect(t, nil, "CE_BACKEND=local", "CE_PROJECT_ROOT="+other.root).call(t, "compare_cpp", againstHEAD("one.h", nil)).
		is(object{"cases.*.status": list{"success", "success"}})
}

func TestMovingCodeDownChangesNoFunction(t *testing.T) {
	const source = "void f(double* a, int n) {\n#pragma omp parallel for\n  for (int i = 0; i < n; ++i) a[i] *= 3.5;\n}\n" +
		"int g(int m) { static int calls; switch (m) { case 0: return 3; case 1: return 8; case 2: return 1; case 3: return 9; } return ++calls; }\n"
	for _, compiler := range []string{"cc", "clang"} {
		t.Run(compiler, func(t *testing.T) {
			s, c := serve(t, map[string]string{"a.c": source, "build/compile_commands.json": database(compiler + " -O2 -fopenmp -c ../a.c")})
			c.sh(commitAll)
			c.write("a.c", strings.Repeat("// A comment.\n", 10)+source)
			s.call(t, "compare_cpp", againstHEAD("a.c", nil)).is(object{"comparisons.0.identical": true})
			// These renumber every label, table and outlined body.
			c.write("a.c", strings.NewReplacer("f(", "f0(", "g(", "g0(", "3.5", "4.5", "return 8", "return 7").Replace(source)+source)
			s.call(t, "compare_cpp", againstHEAD("a.c", nil)).is(object{"comparisons.0.functions.items.*.name": list{"f0", "g0"}})
		})
	}
}

func TestAPlainNameMeansTheFunctionsOfThatFile(t *testing.T) {
	s, c := serve(t, map[string]string{
		"k.h":    "// Old line ends.\r#pragma once\rtemplate <class T> [[gnu::noinline]] T gain(T x) {\r  return x * 1001;\r}\rinline int size(int x) {\r  return x * 77;\r}\r",
		"a.cpp":  "#include \"k.h\"\nnamespace other { int size() { return 1; } }\nlong f(int x, long y) { return gain(size(x)) + gain(y); }\n",
		"lone.h": "#pragma once\nint g() { return 5; }\n", "build/compile_commands.json": database("g++ -O2 -Werror -c ../a.cpp"),
	})
	c.sh(commitAll)
	s.call(t, "compile_cpp", object{"path": "k.h", "function": "size"}).is(object{"inlined_into.items.*.name": list{"f(int, long)"}})
	s.call(t, "compile_cpp", object{"path": "k.h", "function": "other::size"}).is(object{"function.name": "other::size()"})
	s.call(t, "compile_cpp", object{"path": "lone.h", "function": "g"}).is(object{"build.unit": "lone.h", "function.name": "g()"})
	c.replace("k.h", "1001", "1003")
	s.call(t, "compare_cpp", againstHEAD("k.h", object{"function": "gain"})).is(object{"comparisons.0.functions.items.*.status": list{"changed", "changed"}})
}

func TestManyChangesAreNamedInAShortAnswer(t *testing.T) {
	source := []byte("#include \"k.h\"\n")
	for i := range 60 {
		source = fmt.Appendf(source, "int function_number_%d(int x) { return x * K + %d; }\n", i, i)
	}
	s, c := serve(t, map[string]string{"a.cpp": string(source), "k.h": "#define K 1001\n", "build/compile_commands.json": database("g++ -O1 -c ../a.cpp")})
	c.sh(commitAll)
	c.replace("k.h", "1001", "1003")
	first := s.call(t, "compare_cpp", againstHEAD("k.h", nil)).is(object{"comparisons.0.changed_names.59": "function_number_59", "comparisons.0.functions.page.total": 60})
	if len(first.text) > 8000 {
		t.Errorf("the answer has %d bytes", len(first.text))
	}
	next := first.number("comparisons.0.functions.page.next_offset")
	s.call(t, "compare_cpp", againstHEAD("k.h", object{"functions_offset": next})).
		is(object{"cases.*.cache_hit": list{true, true}, "comparisons.0.functions.items.0.name": fmt.Sprintf("function_number_%d(int)", next)})
}

func TestProjectAnalysis(t *testing.T) {
	s, c := serve(t, library("g++", "cc"))
	c.write(".clang-tidy", "Checks: '-*,modernize-use-nullptr'\n")
	c.sh(commitAll)
	answer := s.call(t, "analyze_cpp", object{"path": "src/kernels.cpp", "analyzers": list{object{"id": "clang-tidy"}, object{"id": "iwyu"}}, "include_fixes": true}).is(object{
		"analyzers.0.status": "success", "analyzers.0.findings.items.*.file": list{"include/lib/kernels.h"}, "analyzers.0.findings.items.0.line": 8,
	}).holds("analyzers.1.output.items", "include/lib/kernels.h")
	if changed := c.sh("git status --short"); changed != "" {
		t.Errorf("the analysis changed %s", changed)
	}
	c.write("fixes.patch", fmt.Sprint(answer.at("analyzers.0.fixes")))
	contains(t, c.sh("git apply fixes.patch; git diff"), "+inline int* nothing() { return nullptr; }")
	// This fix leaves a stray colon unless clang-tidy applies it itself.
	c.write("src/box.cpp", "struct Box {\n  Box() : side(1) {}\n  int side;\n};\n")
	s.call(t, "analyze_cpp", object{"path": "src/box.cpp", "include_fixes": true, "analyzers": list{
		object{"id": "clang-tidy", "arguments": list{"--checks=modernize-use-default-member-init"}},
	}}).holds("analyzers.0.fixes", "+  Box()  {}", "+  int side{1};")
	s.call(t, "analyze_cpp", object{"path": "src/old.c", "analyzers": list{object{"id": "clang-tidy"}}}).is(object{"status": "success"})
	s.call(t, "analyze_cpp", object{"path": "include/lib/kernels.h", "analyzers": list{object{"id": "llvm-mca"}}, "loop_line": 4}).
		is(object{"status": "success", "build.unit": "src/filter.cpp", "analyzers.0.loop.function": "filter(float*, int)"})
}

func TestToolListWithAProject(t *testing.T) {
	s, _ := serve(t, map[string]string{"a.cpp": ""})
	raw, err := s.client.Request(t.Context(), "tools/list", nil)
	if err != nil {
		t.Fatal(err)
	}
	tools, _ := parse(t, raw).at("tools").(list)
	if t.Logf("%d bytes", len(raw)); len(tools) != 9 || len(raw) > 25_000 {
		t.Fatalf("%d tools in %d bytes, want 9 in at most 25,000", len(tools), len(raw))
	}
	withPath := 0
	for _, tool := range tools {
		if size := len(encode(t, walk(tool, []string{"inputSchema"}))); size > 4000 {
			t.Errorf("%s has an input schema of %d bytes, and Codex would drop its descriptions", walk(tool, []string{"name"}), size)
		}
		if walk(tool, []string{"inputSchema", "properties", "path"}) != nil {
			withPath++
		}
	}
	if withPath != 3 {
		t.Errorf("%d tools take a path, want 3", withPath)
	}
}
