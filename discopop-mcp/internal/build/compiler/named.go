package compiler

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// NamedDir is the subdirectory in which [Install] stands in for tools by their own
// names. With it on PATH, a build that ignores $CC and $CXX is seen too.
const NamedDir = "named"

const strip = "strip"

var compilerName = regexp.MustCompile(`^(?:[\w.]+-[\w.-]+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(?:-[\d.]+)?$`)

// namedTools are only those that are installed, so that a build which looks for a compiler finds what it always did.
var namedTools = sync.OnceValue(func() (names []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir) // PATH may name what is not there.
		for _, entry := range entries {
			if name := entry.Name(); isNamedTool(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
})

func isNamedTool(name string) bool { return name == strip || compilerName.MatchString(name) }

// IsClang reports whether a compiler's command names clang.
func IsClang(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(filepath.Base(word), "clang") })
}

// resolve returns the command that a call under a name stands for.
func (c Config) resolve(name string) (command []string, isCXX bool) {
	_, cxx := names()
	command, isCXX = c.CC, slices.Contains(cxx, name) || strings.Contains(name, "++")
	if isCXX {
		command = c.CXX
	}
	// A plain "clang" stands for one that has OpenMP, as it does in the settings.
	if isNamedTool(name) && !c.Lenient && (strings.TrimSuffix(name, "++") != "clang" || !IsClang(command)) {
		command = []string{name}
	}
	return command, isCXX
}

// leavePath takes the named stand-ins off PATH, so that this process and its children reach the real tools.
func leavePath() error {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		cc, _ := Config{}.Names()
		_, err := os.Lstat(filepath.Join(filepath.Dir(dir), cc))
		return filepath.Base(dir) == NamedDir && err == nil
	})
	return os.Setenv("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
}
