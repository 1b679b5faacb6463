// Package syntaxtest gives tests the syntax of small programs, from the real clang.
package syntaxtest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

var findLLVM = sync.OnceValues(toolchain.FindLLVM)

// Source returns the program of one file, which it writes to a temporary directory.
func Source(t testing.TB, name, text string, flags ...string) *syntax.Program {
	t.Helper()
	return Dir(t, Write(t, map[string]string{name: text}), flags...)
}

// Write returns a temporary directory that holds the files.
func Write(t testing.TB, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := project.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Dir returns the program of all sources under a directory. One that does not compile fails the test.
func Dir(t testing.TB, dir string, flags ...string) *syntax.Program {
	t.Helper()
	program, err := syntax.Parse(t.Context(), Request(t, dir, flags...))
	if err != nil {
		t.Fatal(err)
	} else if len(program.Warnings) > 0 {
		t.Fatal(program.Warnings)
	}
	return program
}

// Request asks for all sources under a directory. Under -short, a machine without clang skips the test.
func Request(t testing.TB, dir string, flags ...string) syntax.Request {
	t.Helper()
	llvm, err := findLLVM()
	if err != nil && testing.Short() {
		t.Skip("needs clang")
	} else if err != nil {
		t.Fatal(err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		t.Fatal(err)
	}
	call := compiler.Call{Dir: dir, Args: flags}
	if err := filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		if project.IsUnit(path) {
			call.Sources = append(call.Sources, path)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	r := syntax.Request{Clang: llvm.Clang, Build: compiler.Log{call}, Root: dir, Home: dir}
	if cache, err := os.UserCacheDir(); err == nil {
		r.Cache = filepath.Join(cache, "cpp-mcp", "test-syntax")
	}
	return r
}
