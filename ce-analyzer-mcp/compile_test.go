package main

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
)

func TestCompileSendsNothingThatCouldRunOrStore(t *testing.T) {
	s := remote(t)
	answer := s.call(t, "compile_cpp", with(object{"files": nil, "compiler_arguments": nil, "libraries": nil, "filters": nil, "window": nil}))
	payload := s.sent(t, fake.Compile).is(object{
		"source": someSource, "lang": "c++", "allowStoreCodeDebug": false, "files": list{},
		"options": object{
			"userArguments": "", "tools": list{}, "libraries": list{},
			"compilerOptions":   object{"executorRequest": false, "overrides": list{}, "produceOptInfo": false, "skipAsm": false, "skipPopArgs": true},
			"executeParameters": object{"args": list{}, "stdin": "", "runtimeTools": list{}},
			"filters": object{
				"execute": false, "binary": false, "binaryObject": false, "commentOnly": true, "demangle": true, "directives": true,
				"intel": true, "labels": true, "libraryCode": false, "trim": false, "debugCalls": false,
			},
		},
	})
	answer.is(object{
		"status": "success", "exit_code": 0, "timed_out": false, "cache_eligible": true, "cache_hit": nil, "backend_truncated": false,
		"compiler":    object{"requested_selector": "gcc-latest", "resolved_id": "g142", "name": "x86-64 gcc 14.2", "version": "14.2"},
		"fingerprint": fmt.Sprintf("%x", sha256.Sum256(encode(t, object{"compiler": "g142", "payload": payload.root}))),
		"warnings":    list{}, "optimization": nil, "functions": nil, "assembly.page.limit": 200,
		"assembly_line_count": 2, "assembly_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte("f():\nret"))),
	})
	s.call(t, "compile_cpp", with(object{"compiler": "g142", "window": object{"offset": 1}})).is(object{"fingerprint": answer.at("fingerprint")})
	s.wantRequests(t, fake.Compile, 1) // No result is kept.

	s.call(t, "compile_cpp", with(object{
		"compiler_arguments": list{"-O2", "-DA=two words", "-DB='$x'"}, "filters": object{"intel": false, "trim": true},
		"files":            list{object{"path": "inc/a.h", "content": "x"}, object{"path": "inc/A.h", "content": ""}},
		"include_assembly": false, "include_diagnostics": false, "include_optimization": true,
	})).is(object{"assembly": nil, "assembly_sha256": nil, "assembly_line_count": 0, "diagnostics": nil, "optimization.items": list{}, "warnings": list{}})
	s.sent(t, fake.Compile).is(object{
		"options.userArguments": `-O2 '-DA=two words' '-DB='"'"'$x'"'"''`, "files.0": object{"filename": "inc/a.h", "contents": "x"},
		"options.compilerOptions.skipAsm": true, "options.compilerOptions.produceOptInfo": true,
		"options.filters.intel": false, "options.filters.trim": true, "options.filters.labels": true,
	})
}

func TestCompileOutcomes(t *testing.T) {
	s := remote(t)
	for _, c := range []struct{ response, arguments, want object }{
		{compiled(object{"code": 1}, "<Compilation failed>"), nil, object{"status": "failed", "exit_code": 1, "assembly.items": list{}, "assembly_sha256": nil}},
		{compiled(object{"code": -1, "timedOut": true}), nil, object{"status": "timed_out", "timed_out": true}},
		{compiled(object{"code": -1, "truncated": true}), nil, object{"backend_truncated": true, "warnings.*.code": list{"backend_output_truncated"}}},
		{compiled(object{"retreivedFromCache": true}, "f:", " ret"), nil, object{"cache_hit": true}},
		{compiled(nil, "<No output file>"), nil, object{"status": "success", "assembly_line_count": 0, "assembly_sha256": nil, "warnings.*.code": list{"assembly_unavailable"}}},
		{compiled(nil, "f:", " ret", "[truncated; too many lines]"), nil, object{"assembly_sha256": nil}},
		{compiled(nil, "f:", " ret"), object{"include_stack_usage": true}, object{"warnings.*.code": list{"output_unavailable"}}},
		{compiled(nil), nil, object{"warnings.*.code": list{"no_code_emitted"}}},
		{compiled(object{"asm": list{object{"text": "f:"}, object{"text": 5}}}), nil, object{"assembly_sha256": nil, "warnings.*.code": list{"malformed_backend_output", "assembly_unavailable"}}},
		{compiled(object{"code": 1}), object{"source": `#include "https://example.invalid/a.h"`}, object{"warnings.*.code": list{"url_include_unsupported"}}},
		{compiled(object{"code": 1}), object{"compiler_arguments": list{"-O2 -Wall"}}, object{"warnings.*.code": list{"arguments_not_split"}}},
	} {
		s.On(fake.Compile, fake.OK(c.response))
		s.call(t, "compile_cpp", with(c.arguments)).is(c.want)
	}
	for _, c := range []struct {
		response any
		says     string
	}{
		{object{"code": -1, "stdout": list{}, "stderr": lines("Internal Compiler Explorer error: hush")}, "failed internally"},
		{object{"code": -1, "stdout": list{}, "stderr": lines("Bad options: -I, -fplugin=hush.so, -Dhush")}, "compiler_arguments: Bad options: -I, -fplugin, -D ("},
		{compiled(object{"didExecute": true}), "executed the program"}, {compiled(object{"execResult": object{}}), "executed the program"},
		{compiled(object{"code": "0"}), "no exit code"}, {"null", "no exit code"}, {list{}, "no exit code"}, {"hush", "not JSON"},
	} {
		s.On(fake.Compile, fake.OK(c.response))
		lacks(t, s.refuses(t, "compile_cpp", with(nil), c.says), "hush")
	}
}

func TestTextIsCleanedAndBounded(t *testing.T) {
	s := remote(t)
	long := strings.Repeat("é", 3000)
	s.On(fake.Compile, fake.OK(compiled(object{
		"stderr": append(lines("\x1b[1minc/a.h:3:9:\x1b[m warning: unused\x07\u202e", "    3 | a:1: b", long),
			object{"text": "<source>:2:1:   required from here", "tag": object{"line": 2, "column": 1, "severity": 3, "text": "required from here", "file": "example.cpp", "link": object{"text": "x", "url": "javascript:x"}}}),
		"asm": list{
			object{"text": "\x1b]8;;x\x07f():"}, object{"text": " .string " + long},
			object{"text": " jmp .L2", "source": object{"file": nil, "line": 4, "column": 2}, "labels": list{object{"name": ".L2", "range": object{"startCol": 6, "endCol": 9}}}},
		},
	})))
	cut := strings.Repeat("é", 2042) + "[truncated]"
	detailed := s.call(t, "compile_cpp", with(nil)).is(object{
		"diagnostics.items.*.text": list{"inc/a.h:3:9: warning: unused", "    3 | a:1: b", cut, "<source>:2:1:   required from here"},
		"diagnostics.items.*.tag": list{
			object{"file": "inc/a.h", "line": 3, "column": 9, "severity": 2, "text": "warning: unused"}, nil, nil,
			object{"file": "example.cpp", "line": 2, "column": 1, "severity": 1, "text": "required from here"},
		},
		"diagnostics.items.2.text_truncated": true, "assembly.items.1.text_truncated": true, "assembly.items.0.text": "f():",
		"assembly.items.2": object{"text": " jmp .L2", "source": object{"line": 4, "column": 2}, "labels": list{object{"name": ".L2", "start_column": 6, "end_column": 9}}},
		"warnings.*.code":  list{"diagnostic_text_truncated", "assembly_text_truncated"},
	})
	s.call(t, "compile_cpp", with(object{"assembly_format": "text", "window": object{"offset": 2, "limit": 1}})).is(object{
		"assembly.items": list{" jmp .L2"}, "assembly_sha256": detailed.at("assembly_sha256"),
		"assembly.page.next_offset": nil, "diagnostics.page.next_offset": 3,
	})
}

func functions(count, instructions int) []string {
	var asm []string
	for i := range count {
		asm = append(asm, fmt.Sprintf("f%d(int):", i))
		for j := range instructions {
			asm = append(asm, fmt.Sprintf("        add     eax, %d", j))
		}
	}
	return asm
}

func TestAnOversizedAnswerIsShortenedAndCanBeContinued(t *testing.T) {
	s := remote(t)
	asm := make([]string, 150)
	for i := range asm {
		asm[i] = fmt.Sprintf(" call f%d%s", i, strings.Repeat(`<">`, 600))
	}
	s.On(fake.Compile, fake.OK(compiled(object{"stderr": lines(asm[:40]...)}, asm...)))
	for limit, bound := range map[int]int{200: 32_000, 1000: 128_000} {
		var seen list
		for offset := 0; offset < len(asm); {
			answer := s.call(t, "compile_cpp", with(object{"assembly_format": "text", "window": object{"offset": offset, "limit": limit}}))
			items, _ := answer.at("assembly.items").(list)
			seen, offset = append(seen, items...), offset+len(items)
			if len(answer.text) > bound || len(answer.text) < bound*3/4 && offset < len(asm) {
				t.Fatalf("a page of %d bytes with limit %d", len(answer.text), limit)
			} else if offset < len(asm) {
				answer.is(object{"response_truncated": true, "assembly.page.next_offset": offset, "assembly.page.returned": len(items)})
			}
		}
		parse(t, encode(t, object{"seen": seen})).is(object{"seen": asm})
	}
	s.On(fake.Compile, fake.OK(compiled(object{"stderr": lines(asm...), "tools": list{object{"id": "iwyu", "code": 0, "stderr": lines(asm...)}}}, asm...)))
	for tool, arguments := range map[string]object{"compare_cpp": {"cases": cases("a", "b", "c")}, "analyze_cpp": {"analyzers": list{object{"id": "iwyu"}}}} {
		if answer := s.call(t, tool, with(arguments)).is(object{"response_truncated": true}); len(answer.text) > 32_000 {
			t.Errorf("%s answers in %d bytes by default", tool, len(answer.text))
		}
	}
}

func TestALongListingHasAnIndexAndAFunctionIsShort(t *testing.T) {
	s := remote(t)
	s.On(fake.Compile, fake.OK(compiled(nil, functions(500, 9)...)))
	first := s.call(t, "compile_cpp", with(nil)).is(object{
		"functions.items.1": object{"name": "f1(int)", "first_line": 11, "instructions": 9}, "functions.page.total": 500,
	})
	next := first.number("functions.page.next_offset")
	s.call(t, "compile_cpp", with(object{"functions_offset": next})).is(object{"functions.items.0.name": fmt.Sprintf("f%d(int)", next)})
	one := s.call(t, "compile_cpp", with(object{"function": "_Z4f321i"})).is(object{
		"assembly.page.total": 10, "assembly.items.0": "f321(int):", "function.first_line": 3211, "assembly_line_count": 5000, "functions": nil,
	})
	missing := s.call(t, "compile_cpp", with(object{"function": "g"})).is(object{"warnings.*.code": list{"function_not_found"}, "functions.items.0.name": "f0(int)"})
	if len(one.text) > 4000 || len(missing.text) > 4000 {
		t.Errorf("answers of %d and %d bytes, want under 4,000", len(one.text), len(missing.text))
	}
}

// byFlag answers each compile request according to its compiler arguments.
func (s session) byFlag(t *testing.T, answers map[string]fake.Handler) {
	t.Helper()
	s.On(fake.Compile, func(w http.ResponseWriter, r fake.Request) {
		answers[fmt.Sprint(parse(t, r.Body).at("options.userArguments"))](w, r)
	})
}

func TestCompare(t *testing.T) {
	s := remote(t)
	long := functions(2100, 9)
	asm := func(texts ...string) fake.Handler { return fake.OK(compiled(nil, texts...)) }
	s.byFlag(t, map[string]fake.Handler{
		"base":   asm("f():", " mov eax, 1", ".L2:", " jmp .L2", "g():", " ret", ".LC0:", ` .string "a b"`),
		"spaced": asm("f():", "    mov   eax, 1", ".L2:", " jmp .L2", "g():", " ret", ".LC0:", ` .string "a b"`),
		"string": asm("f():", " mov eax, 1", ".L2:", " jmp .L2", "g():", " ret", ".LC0:", ` .string "a  b"`),
		"labels": asm("f():", " mov eax, 1", ".L7:", " jmp .L7", "g():", " ret", ".LC0:", ` .string "a b"`),
		"edited": asm("f():", " vaddps ymm0, ymm0, ymm1", " call g()", "h():", " ret"),
		"broken": fake.OK(compiled(object{"code": 1, "stderr": lines("<source>:1:1: error: no")}, "<Compilation failed>")),
		"down":   fake.Reply(500, ""), "none": asm("<No output file>"), "none2": asm("<No output file>"), "empty": asm(),
		"long": asm(long...), "long2": asm(long...), "longer": asm(append(long, " nop")...),
	})
	s.call(t, "compare_cpp", with(object{"cases": cases("base", "spaced", "string", "edited", "broken", "down")})).is(object{
		"cases.*.status": list{"success", "success", "success", "success", "failed", "error"}, "cases.5.exit_code": nil,
		"cases.4.diagnostics.items.0.tag.severity": 3, "warnings.*.code": list{"partial_compare_failure"}, "benchmark_warning.code": "not_a_benchmark",
		"comparisons.*.identical":     list{true, false, false, nil, nil},
		"comparisons.*.omission_code": list{nil, nil, nil, "candidate_failed", "candidate_failed"},
		"comparisons.0.diff.items":    list{}, "comparisons.3.baseline_input_line_count": 8,
		"comparisons.1.diff.items":                  list{"--- base", "+++ string", "@@ -5,4 +5,4 @@", " g():", "  ret", " .LC0:", `- .string "a b"`, `+ .string "a  b"`},
		"comparisons.2.functions.items.*.status":    list{"changed", "removed", "added"},
		"comparisons.2.functions.items.0.candidate": object{"instructions": 2, "calls": 1, "branches": 0, "vector_instructions": 1, "vector_width_bits": 256},
	}).holds("cases.5.warnings", "HTTP 500")
	for _, c := range []struct{ arguments, want object }{
		{object{"cases": cases("broken", "base")}, object{"omission_code": "baseline_failed"}},
		{object{"cases": cases("none", "none2")}, object{"omission_code": "assembly_unavailable", "identical": nil, "baseline_sha256": nil}},
		{object{"cases": cases("long", "long2")}, object{"identical": true, "omission_code": nil}},
		{object{"cases": cases("long", "longer")}, object{"identical": false, "omission_code": "diff_input_limit_exceeded", "diff_input_limit": 5000, "diff": nil, "functions.items.0.name": "f2099(int)"}},
		{object{"cases": cases("long", "longer"), "function": "f2099"}, object{"diff.items.6": "+ nop", "functions.page.total": 1}},
		{object{"cases": cases("base", "labels")}, object{"identical": false, "functions.items.*.status": list{"unchanged", "unchanged"}}},
		{object{"cases": cases("base", "labels"), "ignore_label_numbers": true}, object{"identical": true, "diff.items": list{}}},
		{object{"cases": cases("base", "edited"), "function": "g"}, object{"omission_code": "assembly_unavailable"}},
	} {
		parse(t, encode(t, s.call(t, "compare_cpp", with(c.arguments)).at("comparisons.0"))).is(c.want)
	}
	s.call(t, "compare_cpp", with(object{"cases": cases("base", "empty")})).holds("comparisons.0.omission_reason", "inline")
	s.Take("/")
	own := object{"label": "own", "compiler": "g142", "compiler_arguments": list{"base"}, "source": "edited", "filters": object{"intel": false}}
	s.call(t, "compare_cpp", with(object{"cases": append(cases("base"), own)})).is(object{"warnings.*.code": list{"filters_differ"}})
	requests := s.Take(fake.Compile)
	contains(t, string(requests[0].Body)+string(requests[1].Body), `"source":"edited"`, `"source":"int f()`)
}

// A remote backend sends only what its filters leave, so "identical" takes a second look.
func TestCompareLooksBehindRemoteFilters(t *testing.T) {
	s := remote(t)
	filtered := fake.OK(compiled(object{"filteredCount": 9}, "f():", " ret"))
	whole := func(alignment string) fake.Handler {
		return fake.OK(compiled(nil, " .text", " .p2align "+alignment, " .globl _Z1fv", "_Z1fv:", ".LFB"+alignment+":", " ret # "+alignment))
	}
	s.byFlag(t, map[string]fake.Handler{
		"a": filtered, "b": filtered, "c": filtered, "d": filtered, "other": fake.OK(compiled(object{"filteredCount": 9}, "f():", " nop")),
		"a -g0": whole("4"), "b -g0": whole("4"), "c -g0": whole("6"), "d -g0": fake.Reply(500, ""),
	})
	for _, function := range []any{nil, "f"} {
		s.call(t, "compare_cpp", with(object{"cases": cases("a", "b", "c", "d"), "function": function})).is(object{
			"comparisons.*.identical": list{true, false, nil}, "comparisons.1.functions.items.0.status": "changed",
			"comparisons.2.omission_code": "unfiltered_listing_unavailable", "warnings.*.code": list{"change_outside_filters"},
		}).holds("comparisons.1.diff.items", "+        .p2align 6")
	}
	s.Take("/")
	s.call(t, "compare_cpp", with(object{"cases": cases("a", "other")}))
	s.wantRequests(t, fake.Compile, 2)
}

func TestRemoteClangTidyReportsOnVirtualFiles(t *testing.T) {
	s := remote(t)
	s.On(fake.Compile, fake.OK(compiled(object{"tools": list{object{"id": "tidy19", "code": 0, "stdout": lines(
		"/opt/include/lib.h:1:1: warning: theirs [misc-x]", "/app/inc/a.h:2:3: warning: mine [misc-x]",
	)}}})))
	s.call(t, "analyze_cpp", object{
		"source": `#include "inc/a.h"`, "analyzers": list{object{"id": "clang-tidy"}},
		"files": list{object{"path": "inc/a.h", "content": ""}, object{"path": "b.cpp", "content": ""}},
	}).is(object{"analyzers.0.findings.items.*.file": list{"inc/a.h"}, "warnings.*.code": list{"files_not_included"}}).holds("warnings", "b.cpp")
	s.sent(t, fake.Compile).holds("options.tools.0.args", "--header-filter '.*'")
}

func TestAnalyze(t *testing.T) {
	s := remote(t)
	selected := with(object{"compiler": "g142", "analyzers": list{
		object{"id": "llvm-mca"}, object{"id": "clang-tidy", "arguments": list{"--checks=a,*"}}, object{"id": "iwyu"}, object{"id": "osaca"},
	}})
	s.On(fake.Compile, fake.OK(compiled(object{"tools": list{
		object{"id": "tidy19", "code": 0, "newsource": "int f() { return 2;\x1b }\n",
			"stdout": lines("<source>:1:5: warning: 2 warnings generated. [misc-x]"),
			"stderr": lines("1 warning generated.", "Suppressed 4 warnings (4 in non-user code).")},
		object{"id": "iwyu", "code": "0"},
		object{"id": "osacatrunk", "code": 1, "stderr": lines("ValueError: Could not parse instruction")},
	}})))
	s.call(t, "analyze_cpp", selected).is(object{
		"status": "failed", "exit_code": 0, "analyzers.*.status": list{"missing", "success", "malformed", "failed"},
		"analyzers.*.exit_code": list{nil, 0, nil, 1}, "analyzers.1.resolved_id": "tidy19", "analyzers.1.output.page.total": 1,
		"analyzers.*.warnings.*.code": list{
			list{"missing_analyzer_output"}, list{"clang_tidy_summary_omitted"}, list{"newer_analyzer_available", "malformed_analyzer_status"}, list{"osaca_parser_failure"},
		},
		"analyzers.1.findings.items": list{object{"check": "misc-x", "severity": "warning", "file": "example.cpp", "line": 1, "column": 5, "message": "2 warnings generated."}},
		"analyzers.1.fixes":          "--- a/example.cpp\n+++ b/example.cpp\n@@ -1 +1 @@\n-int f() { return 1; }\n+int f() { return 2; }\n",
	}).holds("analyzers.3.output", "Could not parse")
	s.sent(t, fake.Compile).is(object{
		"options.tools.1":                 object{"id": "tidy19", "args": "'--checks=a,*'", "stdin": ""},
		"options.compilerOptions.skipAsm": true, "options.filters.intel": false,
	})

	mca := with(object{"analyzers": list{object{"id": "llvm-mca"}}})
	s.On(fake.Compile, fake.OK(compiled(object{"tools": list{object{"id": "mca", "code": -1, "stderr": lines("Killed - processing time exceeded")}}})))
	s.call(t, "analyze_cpp", mca).is(object{"status": "failed", "compiler.resolved_id": "clang1910", "analyzers.0.timed_out": true}).
		holds("analyzers.0.warnings", "timed out", "branch probabilities")
	s.On(fake.Compile, fake.OK(compiled(object{"code": 1, "tools": list{object{"id": "mca", "code": 0}}})))
	s.call(t, "analyze_cpp", mca).is(object{"status": "failed", "exit_code": 1})
	s.refuses(t, "analyze_cpp", with(object{"analyzers": list{object{"id": "iwyu"}}, "loop_line": 1}), "llvm-mca")
	s.refuses(t, "analyze_cpp", with(object{"analyzers": list{object{"id": "iwyu"}}, "include_fixes": true}), "clang-tidy")
}
