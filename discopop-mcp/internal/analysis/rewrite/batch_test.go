package rewrite_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/edit"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/unidiff"
)

// batches compiles many programs as one for each language standard, since starting compilers is what takes the time.
type batches map[string][]version

// A version is a program as it was, or with one rewrite.
type version struct {
	name, text string
	sizes      []string
	// original is the index of the version that it must agree with.
	original int
	// globals are the names that would clash with those of another C program.
	globals []string
	// shared marks code that the versions after it call.
	shared bool
}

func (b *batches) add(name, std string, sizes []string, r analyzed) {
	if len(r.suggestions) == 0 {
		return
	}
	if *b == nil {
		*b = batches{}
	}
	v := version{name: name, text: string(r.text), sizes: sizes, original: len((*b)[std]), globals: []string{"main"}}
	if !strings.Contains(std, "++") {
		for _, f := range r.program.Functions {
			v.globals = append(v.globals, f.Name, f.Name+"_serial", f.Name+"_tasks")
		}
		for _, g := range r.program.Globals {
			if regexp.MustCompile(`(?m)^static .*\b` + g.Name + `\b`).Match(r.text) {
				v.globals = append(v.globals, g.Name)
			}
		}
		for _, match := range regexp.MustCompile(`(?m)^(?:typedef )?(?:struct|enum) (\w+) \{`).FindAllSubmatch(r.text, -1) {
			v.globals = append(v.globals, string(match[1]))
		}
	}
	(*b)[std] = append((*b)[std], v)
	for _, s := range r.suggestions {
		v.name, v.text = fmt.Sprintf("%s:%d:%s", name, s.Loops[0].Line, s.Kind), string(edit.Apply(r.text, s.Edits))
		(*b)[std] = append((*b)[std], v)
	}
}

var (
	includeLine = regexp.MustCompile(`(?m)^#include .*$`)
	defineLine  = regexp.MustCompile(`(?m)^#define (\w+)`)
)

// join returns one program, which runs the version that its first argument numbers.
func join(versions []version, cxx bool) string {
	includes := map[string]bool{"#include <stdlib.h>": true}
	var body, dispatch strings.Builder
	for i, v := range versions {
		for _, line := range includeLine.FindAllString(v.text, -1) {
			includes[line] = true
		}
		if v.shared {
			body.WriteString(includeLine.ReplaceAllString(v.text, ""))
			dispatch.WriteString("0,\n")
			continue
		}
		scope, defined := "", slices.Compact(slices.Sorted(slices.Values(v.globals)))
		for _, name := range defined {
			fmt.Fprintf(&body, "#define %s %[1]s_v%d\n", name, i)
		}
		text := fmt.Sprintf("#line 1 %q\n%s", v.name, includeLine.ReplaceAllString(v.text, ""))
		if cxx {
			scope = fmt.Sprintf("version%d::", i)
			text = fmt.Sprintf("namespace version%d {\n%s}\n", i, text)
		}
		body.WriteString(text)
		for _, match := range defineLine.FindAllStringSubmatch(v.text, -1) {
			defined = append(defined, match[1])
		}
		body.WriteString("#undef " + strings.Join(defined, "\n#undef ") + "\n")
		fmt.Fprintf(&dispatch, "%smain_v%d,\n", scope, i)
	}
	return fmt.Sprintf("%s\n%sstatic int (*const versions[])(int, char **) = {\n%s};\nint main(int argc, char **argv) { return versions[atoi(argv[1])](argc, argv); }\n",
		strings.Join(slices.Sorted(maps.Keys(includes)), "\n"), body.String(), dispatch.String())
}

// check fails unless every version compiles without warnings under gcc and clang,
// and prints what its original does, with OpenMP and without.
func (b batches) check(t *testing.T, threads ...int) {
	if testing.Short() {
		return
	}
	llvm, err := toolchain.FindLLVM()
	if err != nil {
		t.Fatal(err)
	}
	for std, versions := range b {
		t.Run("compiled/"+std, func(t *testing.T) {
			dir, cxx := t.TempDir(), strings.Contains(std, "++")
			source, gcc, clang := filepath.Join(dir, "all.c"), "gcc", llvm.Clang
			if cxx {
				source, gcc, clang = source+"pp", "g++", llvm.ClangXX
			}
			if err := os.WriteFile(source, []byte(join(versions, cxx)), 0o644); err != nil {
				t.Fatal(err)
			}
			want := map[string]string{}
			for i, build := range [][]string{{gcc, "-O0", "-Wno-unknown-pragmas"}, {gcc, "-O1", "-fopenmp"}, {clang, "-O0", "-fopenmp"}} {
				program := filepath.Join(dir, strconv.Itoa(i))
				args := slices.Concat(build[1:], []string{"-std=" + std, "-pedantic", "-Wall", "-Wextra", "-Werror", source, "-o", program, "-lm"})
				if out, err := exec.CommandContext(t.Context(), build[0], args...).CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%.3000s\n%s", build, err, out, blamed(versions, string(out)))
				}
				for index, v := range versions {
					for n, size := range v.sizes {
						if key := fmt.Sprint(v.original, " ", size); index == v.original && i == 0 {
							want[key] = run(t, program, index, size, 1)
						} else if index != v.original {
							team := threads[(index+n+i)%len(threads)]
							if got := run(t, program, index, size, team); got != want[key] {
								t.Errorf("%s, %s, size %s, %d threads: %s\n%s", v.name, build, size, team, firstDifference(want[key], got), difference(versions, v))
								versions[index].sizes = nil
								break
							}
						}
					}
				}
			}
		})
	}
}

// blamed shows the first version that a compiler's messages name.
func blamed(versions []version, messages string) string {
	for _, v := range versions {
		if strings.Contains(messages, v.name+":") && v.text != versions[v.original].text {
			return difference(versions, v)
		}
	}
	return ""
}

func difference(versions []version, v version) string {
	return unidiff.Text("original", v.name, versions[v.original].text, v.text)
}

func run(t *testing.T, program string, index int, size string, threads int) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, strconv.Itoa(index), size)
	cmd.Env = append(os.Environ(), "OMP_WAIT_POLICY=passive", "OMP_NUM_THREADS="+strconv.Itoa(threads))
	out, err := cmd.CombinedOutput()
	return fmt.Sprintf("%sstatus: %v", out, err)
}

func firstDifference(want, got string) string {
	wanted, gotten := strings.Split(want, "\n"), strings.Split(got, "\n")
	i := 0
	for i < min(len(wanted), len(gotten))-1 && wanted[i] == gotten[i] {
		i++
	}
	return fmt.Sprintf("line %d: want %.200q, got %.200q", i+1, wanted[i], gotten[i])
}
