package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/display"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/fake"
)

type object = map[string]any

const smallSource = "int sum(const int* v, int n) {\n  int s = 0;\n  for (int i = 0; i < n; ++i) s += v[i] * v[i];\n  return s;\n}\n"

// largeSource has enough functions for over 5,000 lines of assembly at -O2.
func largeSource() string {
	bodies := []string{
		"for (int i = 0; i < n; ++i) s += v[i] * %d;",
		"for (int i = 0; i < n; ++i) if (v[i] > %d) s ^= other(v[i]);",
		"for (int i = 1; i < n; ++i) v[i] += v[i - 1] / (%d + 3);",
	}
	var source strings.Builder
	source.WriteString("int other(int);\n")
	for i := range 240 {
		fmt.Fprintf(&source, "int kernel%d(int* v, int n) {\n  int s = 0;\n  "+bodies[i%len(bodies)]+"\n  return s;\n}\n", i, i+2)
	}
	return source.String()
}

// response compiles source with this machine's g++, and wraps the listing's first lines as Compiler Explorer would.
func response(ctx context.Context, source, level string, count int) (fake.Handler, error) {
	compile := exec.CommandContext(ctx, "g++", "-xc++", "-g", "-S", "-masm=intel", level, "-o", "-", "-")
	compile.Stdin, compile.Stderr = strings.NewReader(source), os.Stderr
	raw, err := compile.Output()
	if err != nil {
		return nil, fmt.Errorf("g++: %w", err)
	}
	lines := display.Assembly(strings.ReplaceAll(string(raw), "<stdin>", backend.MainFile), display.Options{Filters: backend.DefaultFilters(), Naming: backend.Pasted})
	if len(lines) < count {
		return nil, fmt.Errorf("g++ %s gave %d lines, and %d are needed", level, len(lines), count)
	}
	var asm []object
	for _, line := range lines[:count] {
		item := object{"text": line.Text, "source": nil, "labels": []object{}}
		if line.Source.Line > 0 {
			item["source"] = object{"file": nil, "line": line.Source.Line, "column": line.Source.Column}
		}
		for _, label := range line.Labels {
			item["labels"] = []object{{"name": label.Name, "range": object{"startCol": label.Start, "endCol": label.End}}}
		}
		asm = append(asm, item)
	}
	return fake.OK(object{"code": 0, "timedOut": false, "truncated": false, "okToCache": true, "stdout": []object{}, "stderr": []object{}, "asm": asm}), nil
}

// startBackend serves prepared answers. A request picks one with a -D flag.
func startBackend(ctx context.Context) (server *fake.Server, catalogue string, err error) {
	answers := map[string]fake.Handler{}
	for flag, c := range map[string]struct {
		source, level string
		lines         int
	}{
		"-DSMALL": {smallSource, "-O2", 15}, "-DLARGE": {largeSource(), "-O2", 5000},
		"-DBEFORE": {largeSource(), "-O2", 4000}, "-DAFTER": {largeSource(), "-O1", 4000},
	} {
		if answers[flag], err = response(ctx, c.source, c.level, c.lines); err != nil {
			return nil, "", err
		}
	}
	server = fake.New()
	server.On(fake.Compile, func(w http.ResponseWriter, r fake.Request) {
		for flag, answer := range answers {
			if bytes.Contains(r.Body, []byte(flag)) {
				answer(w, r)
			}
		}
	})
	catalogue = "a generated catalogue of 1,184 compilers"
	server.On(fake.Compilers, fake.OK(generatedCompilers(1184)))
	if dir := os.Getenv(fake.RecordingsVariable); dir != "" {
		catalogue, err = "the catalogue in $"+fake.RecordingsVariable, server.UseCatalog(dir)
	}
	server.Start()
	return server, catalogue, err
}

func generatedCompilers(count int) []object {
	targets := []struct{ name, set, group string }{{"x86-64", "amd64", "gcc86"}, {"ARM64", "aarch64", "gccarm64"}, {"RISC-V", "riscv64", "rvgcc"}, {"MIPS", "mips", "mipsgcc"}}
	var tools []string
	for i := range 16 {
		tools = append(tools, fmt.Sprintf("sometool%d", i))
	}
	compilers := make([]object, count)
	for i := range compilers {
		target, version := targets[i%len(targets)], fmt.Sprintf("%d.%d", i/len(targets)%16+1, i/64)
		compilers[i] = object{
			"id": fmt.Sprintf("%s_%d", target.group, i), "name": target.name + " gcc " + version, "lang": "c++", "semver": version,
			"compilerType": "", "compilerCategories": []string{"gcc"}, "releaseTrack": "stable", "instructionSet": target.set,
			"group": target.group, "groupName": "GCC " + target.name, "isSemVer": true, "isNightly": false, "emulated": false,
			"interpreted": false, "hidden": false, "supportsOptOutput": true, "tools": tools, "libsArr": []string{},
		}
	}
	return compilers
}

// call is one timed request.
type call struct {
	title, tool string
	arguments   object
	repeats     int
}

func calls() []call {
	flags := func(flag string) []string { return []string{flag} }
	return []call{
		{"search, \"gcc 14\"", "search_compilers", object{"query": "gcc 14"}, 41},
		{"small compile", "compile_cpp", object{"source": smallSource, "compiler_arguments": flags("-DSMALL")}, 41},
		{"5,000-line compile", "compile_cpp", object{"source": largeSource(), "compiler_arguments": flags("-DLARGE")}, 15},
		{"4,000-line comparison", "compare_cpp", object{"source": largeSource(), "cases": []object{
			{"label": "before", "compiler": "gcc-latest", "compiler_arguments": flags("-DBEFORE")},
			{"label": "after", "compiler": "gcc-latest", "compiler_arguments": flags("-DAFTER")},
		}}, 9},
	}
}
