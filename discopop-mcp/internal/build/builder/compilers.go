package builder

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// UsersCompiler builds as the project's settings say, with OpenMP.
func UsersCompiler(settings project.Settings) compiler.Config {
	cc, cxx := script.Compilers(settings)
	return compiler.Config{Flavor: compiler.Plain, Family: compiler.FamilyOf(strings.Fields(cc)), CC: words(cc), CXX: words(cxx)}
}

// words splits a command, unless it is one path with spaces in it.
func words(command string) []string {
	if filepath.IsAbs(command) && project.Exists(command) {
		return []string{command}
	}
	return strings.Fields(command)
}

// Clang builds with clang and OpenMP, whichever compiler the project was written for.
func Clang(llvm toolchain.LLVM, settings project.Settings) compiler.Config {
	c := UsersCompiler(settings)
	// Flags may be part of the compiler's name, as in "gcc -std=c99".
	replace := func(command []string, clang string) []string {
		if first := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(word, "-") }); first >= 0 {
			return append([]string{clang}, command[first:]...)
		}
		return []string{clang}
	}
	c.CC, c.CXX, c.Lenient = replace(c.CC, llvm.Clang), replace(c.CXX, llvm.ClangXX), true
	c.Drop = []string{"-lgomp"} // It would stand in for half of clang's OpenMP library.
	return c
}
