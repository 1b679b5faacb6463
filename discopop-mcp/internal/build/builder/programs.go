package builder

import (
	"crypto/sha256"
	"debug/elf"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// Programs describes the executables and shared libraries that a build made.
type Programs struct {
	Paths []string
	// Digest is equal for equal code and data, whatever the debugging information. It is empty if unknown.
	Digest string
	// symbols and libraries are what they take from outside the project, if known is set.
	symbols, libraries []string
	known              bool
	// prebuilt says that a link took an object or archive that the build did not make.
	prebuilt bool
}

var (
	// The functions by which OpenMP, POSIX, C, C++ and TBB start threads.
	threadStarter = regexp.MustCompile(`^(__kmpc_fork|GOMP_parallel|GOMP_teams|pthread_create|thrd_create|_ZN3tbb)|_M_start_thread`)
	threadCounter = regexp.MustCompile(`^omp_get_max_threads`)
	systemLibrary = regexp.MustCompile(`^(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|atomic|gcc_s|stdc\+\+|c\+\+|c\+\+abi|omp|gomp))\.so`)
)

// Import reports whether they may use an outside function whose name matches.
func (p Programs) Import(name *regexp.Regexp) bool {
	return !p.known || slices.ContainsFunc(p.symbols, name.MatchString)
}

// StartThreads reports whether their own code may start a thread.
func (p Programs) StartThreads() bool { return p.Import(threadStarter) }

// FollowThreadCount reports whether the number of threads may change what they do, even if they start none.
func (p Programs) FollowThreadCount() bool { return p.StartThreads() || p.Import(threadCounter) }

// UseOtherLibraries reports a library that is neither the project's nor the language's own.
func (p Programs) UseOtherLibraries() bool {
	return !p.known || p.prebuilt || slices.ContainsFunc(p.libraries, func(name string) bool { return !systemLibrary.MatchString(name) })
}

func linksPrebuilt(log compiler.Log, products []string) bool {
	made := map[string]bool{}
	for _, path := range products {
		name := filepath.Base(path)
		stem, _, _ := strings.Cut(name, ".")
		made[name], made["-l"+strings.TrimPrefix(stem, "lib")] = true, true
	}
	for _, call := range log {
		made[filepath.Base(call.Output)] = true // The build may have removed it.
	}
	return slices.ContainsFunc(log, func(call compiler.Call) bool {
		return call.Linked && slices.ContainsFunc(call.Args, func(arg string) bool {
			name, isLibrary := strings.CutPrefix(arg, "-l")
			if !isLibrary {
				name, isLibrary = strings.CutSuffix(strings.TrimPrefix(filepath.Base(arg), "lib"), ".a")
			}
			return (isLibrary || filepath.Ext(arg) == ".o") && !made[filepath.Base(arg)] && !systemLibrary.MatchString("lib"+name+".so")
		})
	})
}

func describePrograms(log compiler.Log, products []string) (p Programs) {
	p.prebuilt = linksPrebuilt(log, products)
	defined, digest, unreadable := map[string]bool{}, sha256.New(), false
	for _, path := range products {
		file, err := elf.Open(path)
		if err != nil {
			continue // an archive, or another system's format
		}
		if file.Type != elf.ET_REL && !project.IsCMakeState(path) {
			p.known, p.Paths = true, append(p.Paths, path)
			unreadable = p.add(file, defined, digest) != nil || unreadable
			defined[filepath.Base(path)] = true
		}
		_ = file.Close() // It was only read.
	}
	if p.known {
		p.Digest = string(digest.Sum(nil))
	}
	own := func(name string) bool { return defined[name] }
	p.symbols, p.libraries, p.known = slices.DeleteFunc(p.symbols, own), slices.DeleteFunc(p.libraries, own), p.known && !unreadable
	return p
}

// add fails for a static program, whose symbols do not say what it uses.
func (p *Programs) add(file *elf.File, defined map[string]bool, digest io.Writer) error {
	for _, section := range file.Sections {
		// A note holds the build's id, which covers the debugging information too.
		if section.Flags&elf.SHF_ALLOC != 0 && section.Type != elf.SHT_NOTE && section.Type != elf.SHT_NOBITS {
			if _, err := io.Copy(digest, section.Open()); err != nil {
				return err
			}
		}
	}
	symbols, err := file.DynamicSymbols()
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF {
			p.symbols = append(p.symbols, symbol.Name)
		} else {
			defined[symbol.Name] = true
		}
	}
	names, _ := file.DynString(elf.DT_SONAME) // Only a library has one.
	for _, name := range names {
		defined[name] = true
	}
	libraries, _ := file.ImportedLibraries() // It fails as DynamicSymbols does.
	p.libraries = append(p.libraries, libraries...)
	return err
}
