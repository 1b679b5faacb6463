package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func local(t *testing.T, env ...string) session {
	t.Helper()
	if testing.Short() {
		t.Skip("needs g++, clang++, clang-tidy, llvm-mca and include-what-you-use")
	}
	t.Parallel()
	scratch := t.TempDir()
	t.Cleanup(func() {
		if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v %v", left, err)
		}
	})
	return connect(t, nil, append([]string{"CE_BACKEND=local", "TMPDIR=" + scratch, "CE_LOCAL_TIMEOUT_SECONDS=600"}, env...)...)
}

var bothFamilies = []string{"gcc-latest", "clang-latest"}

const kernels = `static int twice(int x) { return 2 * x; }
void prefix(float* a, int n) {
  int unused;
  for (int i = 1; i < n; ++i)
    a[i] += a[i - 1];
}
void add(float* __restrict y, const float* x, int rows, int n) {
  for (int r = 0; r < rows; ++r)
    for (int i = 0; i < n; ++i)
      y[r * n + i] += x[i];
}
namespace geo {
double scale(double x) { return x * 3.25; }
int scale(int x) { return twice(x) + 1; }
struct Box { Box(); int side; };
Box::Box() : side{4} {}
}
void sink(char*);
void buffered() { char b[4096]; sink(b); }
`

func on(compiler string, more object, flags ...string) object {
	arguments := object{"source": kernels, "compiler": compiler, "compiler_arguments": flags}
	maps.Copy(arguments, more)
	return arguments
}

func TestLocalCatalogue(t *testing.T) {
	s := local(t)
	s.call(t, "search_compilers", nil).is(object{"aliases.*.status": list{"resolved", "resolved", "unavailable"}})
	s.call(t, "search_analyzers", object{"compiler": "gcc-latest"}).
		is(object{"aliases.*.resolved_id": list{"clang-tidy", "iwyu", "llvm-mca", nil, nil}})
	s.call(t, "search_libraries", nil).is(object{"libraries.items": list{}, "warnings.*.code": list{"no_libraries"}})
	s.refuses(t, "create_shortlink", with(nil), "need a remote backend")
	s.refuses(t, "get_shortlink", object{"shortlink_id": "abc"}, "need a remote backend")
	s.refuses(t, "get_opcode_documentation", object{"instruction_set": "amd64", "opcode": "add"}, "needs a remote backend")
}

func TestLocalOutcomes(t *testing.T) {
	s := local(t)
	header := list{object{"path": "my inc/a.h", "content": "\ufeff#pragma once\r\ninline int g(int x) {\r\n  int unused;\r\n  return x * 7;\r\n}\r\n"}}
	for _, compiler := range bothFamilies {
		s.call(t, "compile_cpp", on(compiler, object{"source": "#include <a.h>\r\nint f(int x) { return g(x) + 1; }", "files": header}, "-O2", "-Wall", "-Imy inc")).
			is(object{"status": "success", "assembly.items.0.text": "f(int):"}).
			holds("diagnostics.items.*.tag", "file:my inc/a.h line:3 severity:2").holds("assembly.items.*.source", "file:my inc/a.h line:4", "main_source:true")
		s.call(t, "compile_cpp", on(compiler, object{"source": "int f() { return nothing; }"})).
			is(object{"status": "failed", "exit_code": 1, "assembly_sha256": nil}).holds("diagnostics.items", "<source>:1:18: error")
		s.call(t, "compile_cpp", on(compiler, object{"source": "inline int f(int a){return a+1;}"})).is(object{"warnings.*.code": list{"no_code_emitted"}})
		s.call(t, "compile_cpp", on(compiler, nil, "-fsyntax-only")).is(object{"status": "success", "assembly_sha256": nil})
		// The scratch directory has a random name, which must not reach a hash.
		unfiltered := on(compiler, object{"filters": object{"directives": false, "labels": false, "comment_only": false}})
		s.call(t, "compile_cpp", unfiltered).is(object{"assembly_sha256": s.call(t, "compile_cpp", unfiltered).at("assembly_sha256")})
	}
}

func TestLocalFilters(t *testing.T) {
	s := local(t)
	const source = "#include <utility>\nvoid flip(int& a, int& b) { std::swap(a, b); }\n"
	for _, compiler := range bothFamilies {
		listing := func(filters object, flags ...string) string {
			return s.call(t, "compile_cpp", on(compiler, object{"source": source, "filters": filters, "assembly_format": "text"}, flags...)).text
		}
		plain := listing(nil)
		for filter, c := range map[string]struct {
			value bool
			shows string
		}{
			"demangle": {false, "_Z4flipRiS_:"}, "directives": {false, ".cfi_startproc"}, "intel": {false, "%rbp"},
			"labels": {false, `".Ltext0:"|".Lfunc_begin0:"`}, "comment_only": {false, "# "}, "trim": {true, `"  push rbp"`},
		} {
			shows := func(text string) bool {
				return slices.ContainsFunc(strings.Split(c.shows, "|"), func(mark string) bool { return strings.Contains(text, mark) })
			}
			if !shows(listing(object{filter: c.value})) || shows(plain) {
				t.Errorf("%s: %s must decide whether %s shows", compiler, filter, c.shows)
			}
		}
		contains(t, plain, `"flip(int&, int&):"`, `std::swap<int>(int&, int&):"`)
		lacks(t, listing(object{"library_code": true}), `std::swap<int>(int&, int&):"`)
		if compiler == "clang-latest" {
			contains(t, listing(nil, "-emit-llvm"), "!dbg")
			lacks(t, listing(object{"debug_calls": true}, "-emit-llvm"), "!dbg", "dbg_declare")
		}
	}
}

func TestLocalFunction(t *testing.T) {
	s := local(t)
	for _, compiler := range bothFamilies {
		ask := func(function string) document {
			return s.call(t, "compile_cpp", on(compiler, object{"function": function, "include_optimization": true, "include_stack_usage": true}, "-O2", "-Wall"))
		}
		for _, name := range []string{"geo::scale(double)", "_ZN3geo5scaleEd"} {
			answer := ask(name).is(object{"function.name": "geo::scale(double)", "diagnostics.page.total": 0, "stack_usage.page.total": 1, "optimization.items": list{}})
			answer.holds("assembly.items", "mulsd", ".LC")
			lacks(t, answer.text, "prefix")
		}
		ask("prefix").holds("diagnostics.items", "unused").holds("optimization.items", "vectoriz")
		s.call(t, "compile_cpp", on(compiler, object{"source": "int größe() { return 1; }", "function": "größe"})).is(object{"function.name": "größe()"})
		ask("Box").is(object{"function.name": "geo::Box::Box()"})
		ask("scale").is(object{"warnings.0.code": "function_ambiguous", "functions.items.*.name": list{"geo::scale(double)", "geo::scale(int)"}, "assembly.items": list{}})
		ask("twice").is(object{"warnings.0.code": "function_inlined", "functions.page.total": 6})
		s.call(t, "compile_cpp", on(compiler, object{"source": "static int cube(int x) { return x * x * x; }\nint f(int x) { return cube(x) >> 3; }", "function": "cube"}, "-O2")).
			is(object{"inlined_into.items.*.name": list{"f(int)"}, "assembly.items.0": "f(int):"}).holds("assembly.items", "imul")
		if frame := ask("buffered"); frame.number("stack_usage.items.0.bytes") < 4096 {
			t.Errorf("%s: the frame is too small in %s", compiler, frame.text)
		}
	}
	s.call(t, "compile_cpp", on("clang-latest", object{"function": "scale(double)", "include_ir": true}, "-O2")).
		is(object{"ir.page.total": 5, "ir.items.4": "}"}).holds("ir.items", "@geo::scale(double)", "fmul double %x")
}

func TestLocalWhyNotVectorized(t *testing.T) {
	s := local(t)
	for _, compiler := range bothFamilies {
		why := func(line int, kind string) document {
			return s.call(t, "compile_cpp", on(compiler, object{"optimization_pass": "vectorize", "optimization_line": line, "optimization_kind": kind}, "-O3", "-Wall"))
		}
		answer := why(4, "missed").is(object{"assembly": nil, "optimization.page.total": 2}).holds("optimization.items.*.display", "dependen")
		if len(answer.text) >= 2000 {
			t.Errorf("%s: %d bytes: %s", compiler, len(answer.text), answer.text)
		}
		why(9, "passed").holds("optimization.items.0.display", "vectorized")
		why(8, "passed").holds("warnings", "lines 8 to 10").is(object{"optimization.items.0.source.line": 9})
		why(4, "passed").is(object{"optimization.items": list{}}).holds("warnings", "nearest lines with one are 9")
	}
}

func TestLocalCompare(t *testing.T) {
	s := local(t)
	for _, compiler := range bothFamilies {
		side := func(label, source, flag string) object {
			return object{"label": label, "compiler": compiler, "source": source, "compiler_arguments": list{flag}}
		}
		// A function in front renumbers every label, and a constant changes no instruction.
		edited := "int first(int x) { while (x % 7) x = x * 3 + 1; return x; }\n" + strings.Replace(kernels, "3.25", "4.25", 1)
		sides := list{side("before", kernels, "-O1"), side("after", edited, "-O1"), side("fast", kernels, "-O3")}
		answer := s.call(t, "compare_cpp", object{"source": kernels, "cases": sides, "ignore_label_numbers": true}).is(object{
			"comparisons.0.functions.items.0.name": "geo::scale(double)", "comparisons.0.functions.items.1.name": "first(int)",
			"comparisons.0.functions.items.*.status": list{"changed", "added", "unchanged", "unchanged", "unchanged", "unchanged", "unchanged"},
		})
		if removed := strings.Count(fmt.Sprintf("%q", answer.at("comparisons.0.diff.items")), `"- `); removed != 1 {
			t.Errorf("%s: %d lines removed, want only the constant: %q", compiler, removed, answer.at("comparisons.0.diff.items"))
		}
		s.call(t, "compare_cpp", object{"source": kernels, "cases": sides, "function": "add", "ignore_label_numbers": true}).is(object{
			"comparisons.*.identical": list{true, false}, "comparisons.1.functions.items.0.baseline.vector_instructions": 0,
			"comparisons.1.functions.items.0.candidate.vector_width_bits": 128,
		})
	}
}

func TestLocalLLVMMCA(t *testing.T) {
	s := local(t)
	mca := list{object{"id": "llvm-mca"}}
	for _, compiler := range bothFamilies {
		s.call(t, "analyze_cpp", on(compiler, object{"analyzers": mca}, "-O2")).is(object{"status": "success"})
		for _, line := range []int{9, 10} {
			answer := s.call(t, "analyze_cpp", on(compiler, object{"analyzers": mca, "loop_line": line}, "-O3", "-march=skylake"))
			answer.is(object{
				"status": "success", "analyzers.0.loop.vector_width_bits": 256, "analyzers.0.loop.branches": 1,
				"analyzers.0.throughput.*.instructions": list{answer.at("analyzers.0.loop.instructions")},
			}).holds("analyzers.0.throughput.0.busiest_resource", "SKLPort")
			if cycles := answer.number("analyzers.0.throughput.0.cycles_per_iteration"); cycles < 1 || cycles > 20 {
				t.Errorf("%s: %d cycles", compiler, cycles)
			}
		}
		s.call(t, "analyze_cpp", on(compiler, object{"analyzers": mca, "function": "scale(double)"}, "-O2")).is(object{"analyzers.0.throughput.0.instructions": 2})
		s.refuses(t, "analyze_cpp", on(compiler, object{"analyzers": mca, "loop_line": 13}, "-O2"), "no loop from line 13", "one of: 9")
	}
}

func TestLocalClangTidyAndIWYU(t *testing.T) {
	s := local(t)
	answer := s.call(t, "analyze_cpp", object{
		"source": "#include <climits>\r\n#include \"a.h\"\r\nint* f() { return g() ? g() : 0; }\r\n", "include_fixes": true,
		"files":     list{object{"path": "a.h", "content": "inline int* g() { return 0; }\n"}, object{"path": ".clang-tidy", "content": "Checks: '-*,modernize-use-nullptr'\n"}},
		"analyzers": list{object{"id": "clang-tidy"}, object{"id": "iwyu"}},
	})
	answer.is(object{"analyzers.0.status": "success", "analyzers.0.findings.items.*.check": list{"modernize-use-nullptr", "modernize-use-nullptr"}}).
		holds("analyzers.0.findings.items", "file:a.h line:1", "file:example.cpp line:3").
		holds("analyzers.0.fixes", "+int* f() { return g() ? g() : nullptr; }\r\n", "+++ b/a.h").
		holds("analyzers.1.output.items", "<source> should remove", "- #include <climits>")
	s.call(t, "analyze_cpp", object{
		"source": "int* f() { return 0; }\nint* g() { return 0; }\n", "function": "g",
		"analyzers": list{object{"id": "clang-tidy", "arguments": list{"--checks=-*,modernize-use-nullptr"}}},
	}).is(object{"analyzers.0.findings.items.*.line": list{2}})
}

func TestLocalFindingsInEveryFileOfTheUsers(t *testing.T) {
	s := local(t)
	s.call(t, "analyze_cpp", object{
		"source": "#include <stdlib.h>\n#include <a.h>\n#include \"b.h\"\n", "compiler_arguments": list{"-isystem", "vendor"},
		"files": list{
			object{"path": "vendor/a.h", "content": "typedef int number;\n"},
			object{"path": "b.h", "content": "#include <limits.h>\ninline int uncalled() { int* p = nullptr; return *p; }\n"},
		},
		"analyzers": list{object{"id": "clang-tidy", "arguments": list{"--checks=modernize-use-using"}}, object{"id": "iwyu"}},
	}).is(object{
		"analyzers.0.findings.items.*.file":  list{"b.h", "vendor/a.h"},
		"analyzers.0.findings.items.*.check": list{"clang-analyzer-core.NullDereference", "modernize-use-using"},
	}).holds("analyzers.1.output.items", "b.h should remove", "- #include <limits.h>")
}

func TestLocalLimits(t *testing.T) {
	s := local(t, "CE_LOCAL_TIMEOUT_SECONDS=0.5")
	const spin = "constexpr long f() { long s = 0; for (long i = 0; i < 1L << 40; ++i) s ^= i; return s; }\nconstexpr long v = f();"
	s.call(t, "compile_cpp", on("clang-latest", object{"source": spin}, "-fconstexpr-steps=2147483647")).is(object{"status": "timed_out", "exit_code": -1})
}

func TestLocalMemoryAndOutputLimits(t *testing.T) {
	s := local(t, "CE_LOCAL_MEMORY_MIB=160")
	doubling := func(first string, times int) string {
		source := []byte("#define M0 " + first + "\n")
		for i := range times {
			source = fmt.Appendf(source, "#define M%d M%d M%d\n", i+1, i, i)
		}
		return fmt.Sprintf("%svoid f(int x) { M%d }\n", source, times)
	}
	s.call(t, "compile_cpp", on("gcc-latest", object{"source": doubling("x++;", 22)})).is(object{"status": "failed"}).holds("diagnostics.items", "CE_LOCAL_MEMORY_MIB")
	s.call(t, "compile_cpp", on("clang-latest", object{"source": doubling("x = 1 / 0;", 11)})).is(object{"backend_truncated": true})
}

func TestLocalRevealsNothingAndRefusesByName(t *testing.T) {
	s := local(t, "CPATH=/nowhere", "CE_API_AUTH_TOKEN=hush")
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("hush\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, compiler := range bothFamilies {
		for _, source := range []string{`#include "%s"`, `asm(".incbin \"%s\"");`, "#line 1 \"%s\"\nerror here"} {
			lacks(t, s.call(t, "analyze_cpp", on(compiler, object{"source": fmt.Sprintf(source, secret), "analyzers": list{object{"id": "llvm-mca"}}})).text, "hush")
		}
		s.refuses(t, "compile_cpp", on(compiler, nil, "@"+secret), "refuses @file")
		s.refuses(t, "compile_cpp", on(compiler, nil, "-fplugin=./a.so"), "refuses -fplugin")
	}
	s.refuses(t, "analyze_cpp", on("clang-latest", object{
		"analyzers": list{object{"id": "clang-tidy"}}, "files": list{object{"path": ".clang-tidy", "content": "ExtraArgs: [-fplugin=./a.so]"}},
	}), "ExtraArgs")
}

// The two listings that differ are explained in docs/ce-analyzer.md.
func TestLocalListingsEqualTheRecordedOnes(t *testing.T) {
	recordings := loadRecordings(t)
	s := local(t)
	installed := s.call(t, "search_compilers", nil).text
	if !strings.Contains(installed, `"g122"`) || !strings.Contains(installed, `"clang1917"`) {
		t.Fatal("the recordings were made with g++ 12.2 and clang 19.1.7, which are not both installed")
	}
	compared := 0
	for name, r := range recordings {
		want := r.listing()
		if len(want) < 2 || refusedCompiles[name] != "" || r.at("request.body.options.libraries.0") != nil ||
			strings.Contains(name, "clang14") || name == "compile-args-array" {
			continue
		}
		_, arguments := r.asCall()
		answer := s.call(t, "compile_cpp", arguments).is(object{"assembly_line_count": len(want)})
		if name != "compile-filters-off" && name != "large-assembly-regex-filtered" {
			answer.hasListing(want)
		}
		compared++
	}
	if t.Logf("%d listings compared", compared); compared < 20 {
		t.Error("too few listings were compared")
	}
}
