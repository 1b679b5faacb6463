package local

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/confine"
)

// The kinds of a program.
const (
	gcc       = "gcc"
	clang     = "clang"
	clangTidy = "clang-tidy"
	llvmMCA   = "llvm-mca"
	iwyu      = "include-what-you-use"
	cxxfilt   = "c++filt"
	git       = "git"
)

var (
	hostName           = map[string]string{"amd64": "x86-64", "arm64": "ARM64"}[runtime.GOARCH]
	hostInstructionSet = map[string]string{"amd64": "amd64", "arm64": "aarch64"}[runtime.GOARCH]
)

// program is an installed compiler or analyzer.
type program struct {
	kind, id, version string
	// path has no symbolic link in it.
	path string
	// executables are path, its dynamic loader and the programs that it starts.
	executables []string
}

func (p *program) major() int { return p.release()[0] }

func (p *program) release() []int {
	var numbers []int
	for part := range strings.SplitSeq(p.version, ".") {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return numbers
}

// prefix is the directory that the program was installed under.
func (p *program) prefix() string { return filepath.Dir(filepath.Dir(p.path)) }

// policy opens only the parts of the system and of the program's prefix that a
// toolchain lives in. /usr/src, /usr/local/etc and the like may hold anything.
func (p *program) policy() confine.Policy {
	read := []string{
		"/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/include", "/usr/local/include", "/lib", "/lib32", "/lib64",
		"/usr/share/include-what-you-use", "/etc/ld.so.cache", "/proc/cpuinfo",
	}
	// Beside ~/bin, lib and include are the user's own.
	if home, _ := os.UserHomeDir(); p.prefix() != "/usr" && p.prefix() != "/" && p.prefix() != filepath.Clean(home) {
		for _, dir := range []string{"lib", "lib64", "libexec", "include"} {
			read = append(read, filepath.Join(p.prefix(), dir))
		}
		entries, _ := os.ReadDir(p.prefix())
		for _, entry := range entries {
			if entry.IsDir() && strings.Contains(entry.Name(), "-linux-") { // Such as x86_64-conda-linux-gnu.
				read = append(read, filepath.Join(p.prefix(), entry.Name()))
			}
		}
	}
	return confine.Policy{Read: read, Execute: p.executables}
}

// machine holds the programs, the newest of each kind first.
type machine struct {
	compilers, tools []*program
	demangler, git   *program
	// dirs are where they were looked for.
	dirs []string
}

func find(programs []*program, id string) *program {
	if i := slices.IndexFunc(programs, func(p *program) bool { return p.id == id }); i >= 0 {
		return programs[i]
	}
	return nil
}

func discover(searchPath string) *machine {
	m := &machine{dirs: searchDirs(searchPath)}
	programs := candidates(m.dirs)
	var probes sync.WaitGroup
	for _, p := range programs {
		probes.Go(p.probe)
	}
	probes.Wait()
	slices.SortStableFunc(programs, func(a, b *program) int {
		return cmp.Or(strings.Compare(a.kind, b.kind), slices.Compare(b.release(), a.release()))
	})
	programs = slices.CompactFunc(programs, func(a, b *program) bool { return a.kind == b.kind && a.version == b.version })
	for _, p := range programs {
		digits := strings.ReplaceAll(p.version, ".", "")
		switch {
		case p.version == "":
		case p.kind == cxxfilt:
			m.demangler = cmp.Or(m.demangler, p)
		case p.kind == git:
			m.git = cmp.Or(m.git, p)
		case p.kind == gcc:
			p.id, m.compilers = "g"+digits, append(m.compilers, p)
		case p.kind == clang:
			p.id, m.compilers = "clang"+digits, append(m.compilers, p)
		default:
			// The newest has the alias as its exact ID, so that several versions do not make the alias ambiguous.
			if p.id = strings.Replace(p.kind, iwyu, "iwyu", 1); find(m.tools, p.id) != nil {
				p.id += "-" + p.version
			}
			m.tools = append(m.tools, p)
		}
	}
	return m
}

// searchDirs adds the usual directories, which the PATH of a client often lacks.
func searchDirs(searchPath string) []string {
	dirs := append(filepath.SplitList(searchPath), "/usr/local/bin", "/usr/bin")
	for _, pattern := range []string{"/usr/lib/llvm*/bin", "/usr/lib64/llvm*/bin", "/usr/lib/llvm/*/bin", "/opt/rh/*/root/usr/bin"} {
		more, _ := filepath.Glob(pattern)
		dirs = append(dirs, more...)
	}
	return dirs
}

// candidates finds programs by name.
func candidates(dirs []string) []*program {
	kinds := map[string]string{"g++": gcc, "clang++": clang, clangTidy: clangTidy, llvmMCA: llvmMCA, iwyu: iwyu, cxxfilt: cxxfilt, git: git}
	var found []*program
	for i, dir := range dirs {
		if !filepath.IsAbs(dir) || slices.Contains(dirs[:i], dir) {
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			name := strings.TrimRight(entry.Name(), "-.0123456789")
			if kinds[name] == "" {
				continue
			}
			// A link to a program of another name is a wrapper, such as ccache.
			path, err := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
			if err == nil && strings.Contains(filepath.Base(path), strings.Replace(name, "clang++", "clang", 1)) &&
				!slices.ContainsFunc(found, func(p *program) bool { return p.path == path }) {
				found = append(found, &program{kind: kinds[name], path: path})
			}
		}
	}
	return found
}

var (
	versionInPath   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/llvm-(\d+)/`) })
	versionInOutput = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d+(\.\d+)+`) })
)

// probe fills in the version, which stays empty for a program that cannot be used.
func (p *program) probe() {
	loader, err := dynamicLoader(p.path)
	if err != nil {
		return // A script could start anything.
	}
	p.executables = slices.DeleteFunc([]string{p.path, loader}, func(path string) bool { return path == "" })
	switch inPath := versionInPath().FindStringSubmatch(p.path); {
	case p.kind == gcc:
		// Releases of gcc are known by two numbers.
		p.version = strings.TrimSuffix(versionInOutput().FindString(p.ask("-dumpfullversion", "-dumpversion")), ".0")
		for _, name := range []string{"cc1plus", "cc1"} {
			if path, err := filepath.EvalSymlinks(p.ask("-print-prog-name=" + name)); err == nil && filepath.IsAbs(path) {
				p.executables = append(p.executables, path)
			}
		}
	case p.kind != clang && inPath != nil:
		p.version = inPath[1] // Starting an LLVM tool takes longer than a small compile.
	default:
		p.version = versionInOutput().FindString(p.ask("--version"))
	}
}

// ask runs the program unconfined, which is safe because no caller's text is involved.
func (p *program) ask(arguments ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, p.path, arguments...) //nolint:gosec // A compiler that the operator installed.
	cmd.Env = []string{}
	output, _ := cmd.Output() // A failure leaves the program without a version.
	return strings.TrimSpace(string(output))
}

// dynamicLoader is empty for a static program.
func dynamicLoader(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(name, "\x00")), err
		}
	}
	return "", nil
}
