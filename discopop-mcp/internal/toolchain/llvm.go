package toolchain

import (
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
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// The LLVM releases that DiscoPoP builds with. Advice names the oldest, which the tests use.
const (
	oldestLLVM = 19
	newestLLVM = 22
)

// LLVM is one installed release of clang.
type LLVM struct {
	Major   int
	Root    string // holds bin and lib
	Clang   string
	ClangXX string
}

// FindLLVM returns a clang that builds OpenMP programs. It needs no DiscoPoP.
func FindLLVM() (LLVM, error) {
	return firstLLVM(LLVM.lacksOpenMP, "no clang with OpenMP was found")
}

// firstLLVM returns the first clang that lacks nothing, or says how to complete the first one found.
func firstLLVM(lacks func(LLVM) []need, message string) (LLVM, error) {
	var advice string
	for llvm := range installedLLVMs(ownLLVM()) {
		needs := lacks(llvm)
		if len(needs) == 0 {
			return llvm, nil
		}
		if advice == "" && llvm.supported() {
			advice = installCommand(llvm.Major, needs...)
		}
	}
	if advice == "" {
		advice = installCommand(oldestLLVM, append([]need{needClang}, lacks(LLVM{})...)...)
	}
	return LLVM{}, fault.Newf("%s", message).Next("Run `%s`.", advice)
}

func (l LLVM) supported() bool { return oldestLLVM <= l.Major && l.Major <= newestLLVM }

// installedLLVMs yields the clangs of this machine: the one under preferred,
// those that DiscoPoP supports, newest first, and then any other.
func installedLLVMs(preferred string) iter.Seq[LLVM] {
	return func(yield func(LLVM) bool) {
		var names []string
		if preferred != "" {
			names = append(names, filepath.Join(preferred, "bin", "clang"))
		}
		for major := newestLLVM; major >= oldestLLVM; major-- {
			for _, pattern := range []string{
				"clang-%d",
				// MCP clients pass a short PATH, and Homebrew keeps LLVM off it.
				"/usr/lib/llvm-%d/bin/clang", "/usr/lib64/llvm%d/bin/clang", "/usr/lib/llvm%d/bin/clang",
				"/opt/homebrew/opt/llvm@%d/bin/clang", "/usr/local/opt/llvm@%d/bin/clang",
			} {
				names = append(names, fmt.Sprintf(pattern, major))
			}
		}
		names = append(names, "/opt/homebrew/opt/llvm/bin/clang", "/usr/local/opt/llvm/bin/clang", "clang")
		for _, name := range names {
			if llvm, ok := llvmOf(name); ok && !yield(llvm) {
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
	llvm.ClangXX = llvm.file(fmt.Sprintf("bin/clang++-%d", llvm.Major), "bin/clang++")
	return llvm, llvm.ClangXX != ""
}

// file returns the first path under the root that matches a pattern, or "".
func (l LLVM) file(patterns ...string) string {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(l.Root), pattern) // our patterns are well formed
		for _, name := range found {
			if path := filepath.Join(l.Root, name); exists(path) {
				return path
			}
		}
	}
	return ""
}

// library is like file for a pattern under lib, or under its directory for one target.
func (l LLVM) library(pattern string) string {
	return l.file("lib/"+pattern, "lib64/"+pattern, "lib/*-*-*/"+pattern)
}

func (l LLVM) lacksOpenMP() []need {
	if l.library("libomp.*") == "" || l.file("lib*/clang/*/include/omp.h", "include/omp.h") == "" {
		return []need{needOpenMP}
	}
	return nil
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
