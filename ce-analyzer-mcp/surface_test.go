package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/tools"
	"github.com/cppmcp/cpp-mcp/pkg/command"
)

func TestToolList(t *testing.T) {
	s := remote(t)
	raw, err := s.client.Request(t.Context(), "tools/list", nil)
	if err != nil {
		t.Fatal(err)
	}
	s.wantRequests(t, "/", 0)
	var listed struct{ Tools []json.RawMessage }
	if err := json.Unmarshal(raw, &listed); err != nil || len(listed.Tools) != 9 || len(raw) > 25_000 {
		t.Fatalf("%d tools in %d bytes (%v), want 9 in at most 25,000", len(listed.Tools), len(raw), err)
	}
	for _, definition := range listed.Tools {
		tool := parse(t, definition)
		name := fmt.Sprint(tool.at("name"))
		reads := name != "create_shortlink"
		tool.is(object{
			"annotations":                      object{"readOnlyHint": reads, "idempotentHint": reads, "destructiveHint": false, "openWorldHint": true},
			"inputSchema.additionalProperties": false, "outputSchema.type": "object",
		})
		tool.is(object{"inputSchema.properties.path": nil, "inputSchema.properties.unit": nil, "inputSchema.properties.cases.items.properties.revision": nil})
		// Codex drops the descriptions of a larger schema.
		if size := len(encode(t, tool.at("inputSchema"))); size > 4000 {
			t.Errorf("%s has an input schema of %d bytes", name, size)
		}
		checkSnapshot(t, filepath.Join("testdata", "tools", name+".json"), tool.root)
	}
}

func checkSnapshot(t *testing.T, path string, value any) {
	t.Helper()
	var got bytes.Buffer
	encoder := json.NewEncoder(&got)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, got.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got.String()); err != nil || diff != "" {
		t.Errorf("%s: %v (-saved +now):\n%s\nIf the change is meant, run go test -run ToolList -update", path, err, diff)
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	if err := command.CheckReference(tools.NewServer(tools.Config{Backend: noBackend{}}), "../docs/ce-tools.md"); err != nil {
		t.Error(err)
	}
}

type noBackend struct{ backend.Backend }

func TestPrompts(t *testing.T) {
	raw, err := remote(t).client.Request(t.Context(), "prompts/get", object{"name": "vectorize_loop", "arguments": object{"loop": "blur.cpp:42"}})
	if err != nil {
		t.Fatal(err)
	}
	parse(t, raw).holds("messages.0.content.text", "blur.cpp:42", "-O3", "optimization_line")
}

func TestCommandLine(t *testing.T) {
	s := remote(t)
	for want, arguments := range map[string][]string{
		"ce-analyzer-mcp":      {"--version"},
		`"resolved_id":"g142"`: {"call", "search_compilers", "{}"},
	} {
		output, err := program(t, []string{"CE_API_BASE_URL=" + s.URL}, arguments...).Output()
		if err != nil {
			t.Errorf("%v: %v", arguments, err)
		}
		contains(t, strings.ReplaceAll(string(output), `": "`, `":"`), want)
	}
}

func TestSetupKeepsSecretsOutAndTheBackendIn(t *testing.T) {
	// --setup refuses a binary in Go's build directory.
	installed := filepath.Join(t.TempDir(), tools.Name)
	binary, err := os.ReadFile(program(t, nil).Path)
	if err := errors.Join(err, os.WriteFile(installed, binary, 0o700)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ setting, want string }{
		{"CE_API_MAX_CONCURRENCY=2", "${env:CE_API_AUTH_TOKEN}"},
		{"CE_BACKEND=local", `"local"`},
		{"CE_BACKEND=local CE_PROJECT_ROOT=internal", `"--project-root"`},
		{"CE_BACKEND=local CE_PROJECT_ROOT=internal", `/ce-analyzer-mcp/internal"`},
	} {
		home := t.TempDir()
		env := append(strings.Fields(c.setting), "HOME="+home, "CE_API_AUTH_TOKEN=hush-hush")
		cmd := program(t, env, "--setup", "cursor")
		cmd.Path = installed
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		entry, err := os.ReadFile(filepath.Join(home, ".cursor", "mcp.json"))
		if err != nil {
			t.Fatal(err)
		}
		contains(t, string(entry), "ce-analyzer", "CE_API_BASE_URL", c.want)
		lacks(t, string(entry), "hush-hush")
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	for _, setting := range []string{
		"CE_BACKEND=locale", "CE_PROJECT_ROOT=.", "CE_API_BASE_URL=ftp://hush.invalid", "CE_API_BASE_URL=https://me:hush@ce.invalid", "CE_API_BASE_URL=https://ce.invalid/?hush",
		"CE_API_BASE_URL=https://ce.invalid/#hush", "CE_API_BASE_URL=https://hush.invalid:70000", "CE_API_BASE_URL=https://ce.invalid/hu sh",
		"CE_API_BASE_URL=http://hush.invalid", "CE_API_BASE_URL=${HUSH}", "CE_API_AUTH_TOKEN=hush\nX: 1", "CE_API_AUTH_TOKEN=" + strings.Repeat("hush", 2049),
		"CE_API_AUTH_HEADER=hush:", "CE_API_AUTH_SCHEME=hush hush", "CE_API_VERIFY_TLS=hush", "CE_API_CONNECT_TIMEOUT_SECONDS=121",
		"CE_API_READ_TIMEOUT_SECONDS=0", "CE_API_READ_TIMEOUT_SECONDS=NaN", "CE_API_MAX_CONCURRENCY=33", "CE_API_METADATA_TTL_SECONDS=1.5",
	} {
		name, _, _ := strings.Cut(setting, "=")
		var stderr strings.Builder
		cmd := program(t, []string{setting})
		cmd.Stderr = &stderr
		if stdout, err := cmd.Output(); err == nil || len(stdout) > 0 {
			t.Errorf("%.60q: ended with %v and printed %q", setting, err, stdout)
		}
		contains(t, stderr.String(), name)
		lacks(t, stderr.String(), "hush")
	}
	// With no call, it sends nothing.
	if output, err := program(t, []string{"CE_API_BASE_URL=http://ce.invalid", "CE_API_ALLOW_INSECURE_HTTP=Yes"}).CombinedOutput(); err != nil || len(output) > 0 {
		t.Errorf("plain HTTP by consent: %v %q", err, output)
	}
}

func TestInvalidInputNamesThePlaceAndHidesTheValue(t *testing.T) {
	s := remote(t)
	file := func(paths ...string) object {
		var files list
		for _, path := range paths {
			files = append(files, object{"path": path, "content": ""})
		}
		return object{"files": files}
	}
	many := func(count int, item func(i int) any) list {
		items := make(list, count)
		for i := range items {
			items[i] = item(i)
		}
		return items
	}
	text := func(size int) string { return strings.Repeat("hush", size/4) }
	library := func(i int) any { return object{"id": fmt.Sprint("hush", i), "version": "1"} }
	tidy := func(arguments ...any) object { return object{"id": "iwyu", "arguments": arguments} }
	type bad struct {
		place     string
		arguments object
	}
	compile := []bad{
		{"source", object{"source": nil}}, {"source", object{"source": ""}}, {"source", object{"source": object{"hush": 1}}},
		{"128 KiB", object{"source": strings.Repeat("é", 64<<10+1)}}, {"unknown field", object{"execute": true}},
		{"filters", object{"filters": object{"execute": true}}}, {"include_assembly", object{"include_assembly": "hush"}},
		{"assembly_format", object{"assembly_format": "hush"}}, {"compiler", object{"compiler": "hush hush"}},
		{"compiler", object{"compiler": "-hush"}}, {"compiler", object{"compiler": text(132)}}, {"compiler", object{"compiler": ""}},
		{"window.limit", object{"window": object{"limit": 0}}}, {"window.limit", object{"window": object{"limit": 1001}}},
		{"window.offset", object{"window": object{"offset": -1}}}, {"compiler_arguments", object{"compiler_arguments": "-hush"}},
		{"compiler_arguments[0]", object{"compiler_arguments": list{""}}}, {"compiler_arguments[1]", object{"compiler_arguments": list{"-O2", "hush\n"}}},
		{"compiler_arguments[0]", object{"compiler_arguments": list{"hush\x00"}}}, {"8 KiB", object{"compiler_arguments": list{text(8188) + "   "}}},
		{"compiler_arguments", object{"compiler_arguments": many(129, func(int) any { return "-g" })}},
		{"libraries", object{"libraries": many(9, library)}}, {"libraries[1].id", object{"libraries": list{library(0), library(0)}}},
		{"files", object{"files": many(33, func(i int) any { return object{"path": fmt.Sprint(i), "content": ""} })}},
		{"files[0].content", object{"files": list{object{"path": "a", "content": text(128<<10 + 4)}}}},
		{"256 KiB", object{"files": many(2, func(i int) any { return object{"path": fmt.Sprint(i), "content": text(128 << 10)} })}},
		{"files[1].path", file("hush.h", "hush.h")}, {"files[1].path", file("hush", "hush/b.h")}, {"example.cpp", file("example.cpp")},
		{"function", object{"function": "hush\x1b"}}, {"unknown field path", object{"path": "hush.cpp"}}, {"unknown field unit", object{"unit": "hush.cpp"}},
	}
	for _, path := range []string{"", "/hush", "hush/", "a//hush", "./hush", "../hush", "a/../hush", ".", `a\hush`, "C:hush", "hush\t", text(256)} {
		compile = append(compile, bad{"files[0].path", file(path)})
	}
	for tool, inputs := range map[string][]bad{
		"compile_cpp": compile,
		"compare_cpp": {
			{"cases", object{"cases": nil}}, {"cases", object{"cases": cases("a")}}, {"cases", object{"cases": cases("a", "b", "c", "d", "e", "f", "g")}},
			{"cases[1].label", object{"cases": cases("hush", "HUSH")}}, {"cases[1].label", object{"cases": cases("a", text(68))}},
			{"cases[0].label", object{"cases": cases("hush\t", "b")}}, {"cases[1].compiler", object{"cases": append(cases("a"), object{"label": "b"})}},
			{"cases[1].source", object{"cases": append(cases("a"), object{"label": "b", "compiler": "g142", "source": text(128<<10 + 4)})}},
		},
		"analyze_cpp": {
			{"analyzers", object{"analyzers": list{}}}, {"analyzers", object{"analyzers": many(5, func(int) any { return tidy() })}},
			{"analyzers[1].id", object{"analyzers": list{tidy(), tidy()}}}, {"4 KiB", object{"analyzers": list{tidy(text(4100))}}},
			{"analyzers[0].arguments[0]", object{"analyzers": list{tidy("hush\r")}}},
			{"analyzers[0].arguments", object{"analyzers": list{tidy(many(65, func(int) any { return "x" })...)}}},
		},
		"create_shortlink": {
			{"unknown field files", file("a.h")}, {"compilers", object{"compilers": list{}}}, {"compilers", object{"compilers": many(7, func(int) any { return object{} })}},
			{"compilers[0].compiler_arguments[0]", object{"compilers": list{object{"compiler_arguments": list{"hush\t"}}}}},
		},
	} {
		for _, input := range inputs {
			lacks(t, s.refuses(t, tool, with(input.arguments), "invalid arguments", input.place), "hush")
		}
	}
	for _, tool := range []string{"search_compilers", "search_libraries", "search_analyzers"} {
		for _, input := range []object{{"limit": 0}, {"limit": 51}, {"offset": -1}, {"query": text(204)}, {"query": "hush\n"}} {
			lacks(t, s.refuses(t, tool, input, "invalid arguments"), "hush")
		}
	}
	for _, id := range []string{"https://ce.invalid/z/hush", "z/hush", "hush?a", "hush#a", "_hush", text(132)} {
		lacks(t, s.refuses(t, "get_shortlink", object{"shortlink_id": id}, "shortlink_id"), "hush")
	}
	lacks(t, s.refuses(t, "get_opcode_documentation", object{"instruction_set": "../hush", "opcode": text(68)}, "instruction_set", "opcode"), "hush")
	if message := s.refuses(t, "compile_cpp", with(file("/a", "/b", "/c", "/d", "/e", "/f", "/g"))); strings.Count(message, "files[") != 5 {
		t.Errorf("want five places in %s", message)
	}
	s.wantRequests(t, "/", 0)
}
