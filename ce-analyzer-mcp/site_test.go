package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
)

func TestCreateShortlink(t *testing.T) {
	s := remote(t)
	s.On(fake.Shortener, fake.OK(object{"url": s.URL + "/z/abc123"}))
	answer := s.call(t, "create_shortlink", with(nil)).is(object{
		"shortlink_id": "abc123", "url": s.URL + "/z/abc123", "compilation_validated": true, "warnings": list{},
		"compilers.*.compiler.resolved_id": list{"g142"}, "compilers.0.status": "success", "compilers.0.exit_code": 0,
	})
	lacks(t, answer.text, "return 1")
	s.sent(t, fake.Compile).is(object{"options.compilerOptions.skipAsm": true, "options.filters.execute": false})

	panes := list{object{"compiler": "clang-latest", "compiler_arguments": list{"-DA=b c"}, "libraries": list{object{"id": "fmt", "version": "910"}}}, object{}}
	s.On(fake.Compile, fake.OK(compiled(object{"code": 1})))
	s.call(t, "create_shortlink", with(object{"compilers": panes, "validate_compilation": false})).is(object{
		"compilation_validated": false, "compilers.*.status": list{"not_run", "not_run"}, "compilers.0.fingerprint": nil,
	})
	s.sent(t, fake.Shortener).is(object{
		"sessions.*.source": list{someSource}, "sessions.0.language": "c++", "sessions.0.compilers.*.id": list{"clang1910", "g142"},
		"sessions.0.compilers.0.options": "'-DA=b c'", "sessions.0.compilers.0.libs": list{object{"name": "fmt", "ver": "910"}},
		"sessions.0.compilers.0.filters.execute": false,
	})

	s.refuses(t, "create_shortlink", with(nil), "validation failed", "nothing was stored")
	s.On(fake.Compile, fake.OK(compiled(object{"code": -1, "timedOut": true})))
	s.refuses(t, "create_shortlink", with(nil), "timed out", "nothing was stored")
	s.wantRequests(t, fake.Shortener, 0)

	unchecked := with(object{"validate_compilation": false})
	for _, address := range []string{"https://short.invalid/abc", "https://short.invalid/z/abc", s.URL + "/z/abc?x", s.URL + "/z/", "javascript:/z/abc"} {
		s.On(fake.Shortener, fake.OK(object{"url": address}))
		s.refuses(t, "create_shortlink", unchecked, "External shorteners")
	}
	s.On(fake.Shortener, fake.OK(object{"url": "https://proxy.invalid/z/abc"}))
	s.On(fake.LinkInfo, fake.OK(object{"sessions": list{}}))
	s.call(t, "create_shortlink", unchecked).is(object{"url": s.URL + "/z/abc", "warnings.*.code": list{"shortlink_origin_differs"}})
}

func TestGetShortlink(t *testing.T) {
	s := remote(t)
	link := object{"shortlink_id": "abc"}
	s.refuses(t, "get_shortlink", link, "not found")
	s.On(fake.LinkInfo, fake.OK(object{"trees": list{object{"cmakeArgs": "hush"}}, "sessions": list{
		object{"id": 1, "language": "rust", "source": "hush"}, 5,
		object{"id": 2, "language": "c++", "source": "a\r\n\x1b[8mb\u202e", "secret": "hush", "executors": list{object{"stdin": "hush"}}, "compilers": list{object{
			"id": "retired", "options": `-O2  "-DA=b c"`, "libs": list{object{"name": "fmt", "ver": "1"}},
			"filters": object{"execute": true, "intel": false}, "tools": list{object{"args": "hush"}},
		}}},
	}}))
	answer := s.call(t, "get_shortlink", link).is(object{"url": s.URL + "/z/abc", "has_trees": true, "sessions": list{object{
		"session_id": 2, "language": "c++", "source": "a\r\nb", "compilers": list{object{
			"compiler_id": "retired", "options": `-O2  "-DA=b c"`, "libraries": list{object{"id": "fmt", "version": "1"}},
			"filters": object{"comment_only": true, "demangle": true, "directives": true, "intel": false, "labels": true, "library_code": false, "trim": false, "debug_calls": false},
		}},
	}}}).holds("warnings", "trees", "other languages", "malformed", "unknown", "executors", "analyzers", "run the program", "invisible")
	lacks(t, answer.text, "hush")
	s.wantRequests(t, "/api/compiler", 0)
}

func TestALargeShortlinkIsReadInParts(t *testing.T) {
	s := remote(t)
	var sessions list
	want := map[int]string{}
	for i := range 70 {
		source := fmt.Sprint("int v", i, ";")
		if i == 1 {
			source = strings.Repeat("\"é\"\n<>", 25_000)
		}
		if i < 64 {
			want[i] = source
		}
		sessions = append(sessions, object{"id": i, "language": "c++", "source": source, "compilers": slices.Repeat(list{object{"id": "g1"}}, 9)})
	}
	s.On(fake.LinkInfo, fake.OK(object{"sessions": sessions}))
	got := map[int]string{}
	for next, calls := (object{}), 0; next != nil; calls++ {
		next["shortlink_id"] = "abc"
		answer := s.call(t, "get_shortlink", next).holds("warnings", "first 64 sessions", "first 8 compilers").is(object{"sessions.8": nil, "sessions.0.compilers.8": nil})
		for i := 0; answer.at(fmt.Sprint("sessions.", i)) != nil; i++ {
			got[answer.number(fmt.Sprint("sessions.", i, ".session_id"))] += fmt.Sprint(answer.at(fmt.Sprint("sessions.", i, ".source")))
		}
		if next, _ = answer.at("next").(object); calls > 20 {
			t.Fatal("the parts do not end")
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the parts hold %d sessions and %d bytes of the large one, want %d and %d", len(got), len(got[1]), len(want), len(want[1]))
	}
}

func TestOpcodeDocumentation(t *testing.T) {
	s := remote(t)
	add, address := object{"instruction_set": "amd64", "opcode": "add"}, "https://docs.invalid/add"
	s.refuses(t, "get_opcode_documentation", add, `opcode "add" was not found`)
	s.On(fake.Opcodes+"amd64/add", fake.OK(object{
		"url": address, "tooltip": "Adds\x1b[31m.",
		"html": `<p onclick="x">Adds&#27;<script>x</script> <a href="javascript:x">a</a> <a href="https://docs.invalid/">b</a><img src=x></p>`,
	}))
	s.call(t, "get_opcode_documentation", add).is(object{
		"opcode": "add", "source_url": address, "tooltip": "Adds.", "html": `<p>Adds a <a href="https://docs.invalid/">b</a></p>`, "html_truncated": false,
	})
	s.On(fake.Opcodes, fake.OK(object{"url": address, "tooltip": strings.Repeat("x", 9000), "html": strings.Repeat("<p>x</p>", 9000)}))
	long := s.call(t, "get_opcode_documentation", add).is(object{"tooltip_truncated": true, "html_truncated": true})
	if tooltip, html := fmt.Sprint(long.at("tooltip")), fmt.Sprint(long.at("html")); len(tooltip) > 8<<10 || len(html) > 32<<10 {
		t.Errorf("a tooltip of %d bytes and HTML of %d", len(tooltip), len(html))
	}
	s.On(fake.Opcodes, fake.OK(object{"url": "file:///etc", "tooltip": "x"}))
	s.refuses(t, "get_opcode_documentation", add, "HTTP(S)")
	s.On(fake.Opcodes, fake.Reply(404, object{"error": "No documentation for 'amd64'"}))
	s.refuses(t, "get_opcode_documentation", add, "instruction set", "aarch64")
}
