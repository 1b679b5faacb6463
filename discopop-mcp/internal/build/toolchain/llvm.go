package toolchain

import (
	"cmp"
	"debug/elf"
	"debug/macho"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// The LLVM releases that we work with. DiscoPoP builds with fewer; advice names the oldest of those, which the tests use.
const (
	oldestClang = 16
	oldestLLVM  = 19
	newestLLVM  = 22
)

// LLVMVariable names the directory of the one LLVM to use, in place of a search.
const LLVMVariable = "DISCOPOP_MCP_LLVM"

// LLVM is one installed release of clang.
type LLVM struct {
	Major   int
	Root    string // holds bin and lib
	Clang   string
	ClangXX string
}

// Clang is an LLVM with all that sampling, probing and the checks need.
type Clang struct {
	LLVM
	// Archer is the value for OMP_TOOL_LIBRARIES: it tells ThreadSanitizer about OpenMP's synchronization.
	Archer     string
	Symbolizer string // llvm-symbolizer
}

// FindClang returns a clang, 16 or newer, with OpenMP, Archer, the sanitizers and llvm-symbolizer. It needs no DiscoPoP.
func FindClang() (Clang, error) {
	problem, advice := fmt.Sprintf("no clang %d or newer was found", oldestClang), ""
	for llvm := range usableLLVMs() {
		switch needs := llvm.lacksRuntimes(); {
		case llvm.Major < oldestClang:
		case len(needs) == 0:
			return llvm.whole(), nil
		case advice == "":
			problem, advice = fmt.Sprintf("%s lacks %s", llvm.Clang, describe(llvm.Major, needs)), installCommand(llvm.Major, needs...)
		}
	}
	if dir := os.Getenv(LLVMVariable); dir != "" {
		return Clang{}, fault.Newf("%s, with %s=%s", problem, LLVMVariable, dir).Next("Name a directory that holds a whole LLVM's bin and lib, or unset it.")
	}
	return Clang{}, fault.Newf("%s", problem).Next("Run `discopop-mcp install --only clang`, which needs no root, or `%s`.", cmp.Or(advice, clangCommand()))
}

func (l LLVM) whole() Clang { return Clang{l, l.archer(), l.Tool("llvm-symbolizer")} }

// clangCommand installs a whole clang for the system.
func clangCommand() string {
	return installCommand(oldestLLVM, append([]need{needClang}, LLVM{}.lacksRuntimes()...)...)
}

// FindLLVM returns the clang of [FindClang], or failing that any that builds OpenMP programs.
func FindLLVM() (LLVM, error) {
	clang, err := FindClang()
	if err == nil {
		return clang.LLVM, nil
	}
	for llvm := range usableLLVMs() {
		if len(llvm.lacksOpenMP()) == 0 {
			return llvm, nil
		}
	}
	return LLVM{}, err
}

// Tool returns the path of one of this LLVM's programs, such as llvm-cov, or "".
func (l LLVM) Tool(name string) string {
	return l.file(fmt.Sprintf("bin/%s-%d", name, l.Major), "bin/"+name)
}

func (l LLVM) supported() bool { return oldestLLVM <= l.Major && l.Major <= newestLLVM }

// usableLLVMs yields the LLVM that the user named, or else every one, led by those that `install` made or used.
func usableLLVMs() iter.Seq[LLVM] {
	if dir := os.Getenv(LLVMVariable); dir != "" {
		return llvmsOf(filepath.Join(dir, "bin", "clang"))
	}
	return installedLLVMs(ownLLVM(), ownClang())
}

// installedLLVMs yields the clangs of this machine: those under the preferred roots, and then the rest, newest first.
func installedLLVMs(preferred ...string) iter.Seq[LLVM] {
	var names []string
	for _, root := range preferred {
		if root != "" {
			names = append(names, filepath.Join(root, "bin", "clang"))
		}
	}
	// MCP clients pass a short PATH, and Homebrew keeps LLVM off it.
	patterns := []string{"/usr/lib*/llvm*/bin/clang", "/opt/homebrew/opt/llvm*/bin/clang", "/usr/local/opt/llvm*/bin/clang"}
	return func(yield func(LLVM) bool) {
		for llvm := range llvmsOf(names...) {
			if !yield(llvm) {
				return
			}
		}
		others := []string{"clang"}
		for major := oldestClang; major <= newestLLVM+10; major++ { // LLVM has two releases a year.
			others = append(others, fmt.Sprintf("clang-%d", major))
		}
		for _, pattern := range patterns {
			found, _ := filepath.Glob(pattern) // our patterns are well formed
			others = append(others, found...)
		}
		slices.Values(slices.SortedStableFunc(llvmsOf(others...), func(a, b LLVM) int { return b.Major - a.Major }))(yield)
	}
}

func llvmsOf(commands ...string) iter.Seq[LLVM] {
	return func(yield func(LLVM) bool) {
		for _, command := range commands {
			if llvm, ok := llvmOf(command); ok && !yield(llvm) {
				return
			}
		}
	}
}

// llvmOf describes the clang that the command name leads to, without starting it.
func llvmOf(name string) (LLVM, bool) {
	command, err := exec.LookPath(name)
	if err != nil {
		return LLVM{}, false
	}
	clang := resolve(command)
	suffix, ok := strings.CutPrefix(filepath.Base(clang), "clang")
	if !ok { // ccache, say
		return LLVM{}, false
	}
	llvm := LLVM{Root: filepath.Dir(filepath.Dir(clang)), Clang: clang}
	if llvm.Major, err = strconv.Atoi(strings.TrimPrefix(suffix, "-")); err != nil {
		// The directory of clang's own headers is named after the release.
		release, _, _ := strings.Cut(filepath.Base(llvm.file("lib*/clang/[0-9]*")), ".")
		if llvm.Major, err = strconv.Atoi(release); err != nil {
			return LLVM{}, false
		}
	}
	llvm.ClangXX = llvm.Tool("clang++")
	return llvm, llvm.ClangXX != ""
}

// files returns the paths under the root that match the patterns, in their order.
func (l LLVM) files(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(l.Root), pattern) // our patterns are well formed
		for _, name := range found {
			if path := filepath.Join(l.Root, name); project.Exists(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// file is the first of files, or "".
func (l LLVM) file(patterns ...string) string { return cmp.Or(l.files(patterns...)...) }

// library is like file for a pattern under lib, or under its directory for one target.
func (l LLVM) library(pattern string) string {
	return l.file("lib/"+pattern, "lib64/"+pattern, "lib/*-*-*/"+pattern)
}

// OpenMPRuntime returns the path of libomp.so.
func (l LLVM) OpenMPRuntime() string { return l.library("libomp.so") }

func (l LLVM) lacksOpenMP() []need {
	if l.library("libomp.*") == "" || l.file("lib*/clang/*/include/omp.h", "include/omp.h") == "" {
		return []need{needOpenMP}
	}
	return nil
}

func (l LLVM) archer() string { return l.library("libarcher.[sd]*") }

func (l LLVM) lacksRuntimes() []need {
	needs := l.lacksOpenMP()
	if len(needs) == 0 && l.archer() == "" {
		needs = append(needs, needOpenMP)
	}
	if l.file("lib*/clang/*/lib/*/libclang_rt.tsan*") == "" {
		needs = append(needs, needSanitizers)
	}
	if l.Tool("llvm-symbolizer") == "" {
		needs = append(needs, needSymbolizer)
	}
	return needs
}

// pin puts this clang in dir under the name that DiscoPoP's scripts try first.
func (l LLVM) pin(dir string) error {
	err := errors.Join(
		os.MkdirAll(dir, 0o750),
		link(l.Clang, filepath.Join(dir, fmt.Sprintf("clang-%d", newestLLVM))),
		link(l.ClangXX, filepath.Join(dir, fmt.Sprintf("clang++-%d", newestLLVM))),
	)
	if err != nil {
		return fault.Newf("cannot select clang %d for DiscoPoP: %v", l.Major, err).Next("Make %s writable.", dir)
	}
	return nil
}

// llvmRelease matches libLLVM.so.19.1, libLLVM-19.so, llvm@19/lib and "clang version 19.1.7".
var llvmRelease = regexp.MustCompile(`(?:libLLVM\.so\.|libLLVM-|llvm@|llvm/|clang version )(\d+)`)

// passMajor returns the LLVM release that the pass name in dir was built for.
func passMajor(dir, name string) (int, error) {
	var clues []string
	if file, err := elf.Open(filepath.Join(dir, name+".so")); err == nil {
		defer file.Close()
		clues, _ = file.ImportedLibraries() // a missing clue is reported below
		// A pass that takes LLVM's symbols from clang itself only names its compiler.
		if section := file.Section(".comment"); section != nil {
			comment, _ := section.Data()
			clues = append(clues, string(comment))
		}
	} else if file, machoErr := macho.Open(filepath.Join(dir, name+".dylib")); machoErr == nil {
		defer file.Close()
		clues, _ = file.ImportedLibraries()
		for i, library := range clues {
			clues[i] = resolve(library) // Homebrew's opt/llvm leads to Cellar/llvm/RELEASE
		}
	} else {
		return 0, fmt.Errorf("read the pass: %w", err)
	}
	if match := llvmRelease.FindStringSubmatch(strings.Join(clues, "\n")); match != nil {
		return strconv.Atoi(match[1])
	}
	return 0, fmt.Errorf("%s names no LLVM release", name)
}
