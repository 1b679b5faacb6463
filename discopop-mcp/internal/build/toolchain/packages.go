package toolchain

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// need is a prerequisite, and its package on each system. N stands for LLVM's release.
type need struct{ what, apt, dnf, brew string }

var (
	needClang      = need{"clang N", "clang-N", "clang", "llvm@N"}
	needLLVMDev    = need{"LLVM's headers", "llvm-N-dev", "llvm-devel", "llvm@N"}
	needOpenMP     = need{"OpenMP for clang", "libomp-N-dev", "libomp-devel", "libomp"}
	needSanitizers = need{"the sanitizers", "libclang-rt-N-dev", "compiler-rt", "llvm@N"}
	needSymbolizer = need{"llvm-symbolizer", "llvm-N", "llvm", "llvm@N"}
	needCXX        = need{"the C++ library", "g++", "gcc-c++", "llvm@N"}
	needBoost      = need{"Boost's headers", "libboost-dev", "boost-devel", "boost"}
	needPython     = need{"Python 3.11 or newer with venv", "python3-venv", "python3", "python"}
)

// installCommand returns the shell command that installs needs on this system.
func installCommand(major int, needs ...need) string {
	manager, pick := "apt-get install", func(n need) string { return n.apt }
	switch {
	case runtime.GOOS == "darwin":
		manager, pick = "brew install", func(n need) string { return n.brew }
	case project.Exists("/usr/bin/dnf"):
		manager, pick = "dnf install", func(n need) string { return n.dnf }
	}
	words := []string{manager}
	if runtime.GOOS != "darwin" && os.Geteuid() != 0 {
		words = []string{"sudo", manager}
	}
	for _, n := range needs {
		if name := withRelease(pick(n), major); !slices.Contains(words, name) {
			words = append(words, name)
		}
	}
	return strings.Join(words, " ")
}

func withRelease(text string, major int) string {
	return strings.ReplaceAll(text, "N", strconv.Itoa(major))
}

func describe(major int, needs []need) string {
	names := make([]string, len(needs))
	for i, n := range needs {
		names[i] = withRelease(n.what, major)
	}
	return strings.Join(names, ", ")
}
