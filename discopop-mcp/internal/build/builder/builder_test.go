package builder

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
)

func TestMain(m *testing.M) {
	compiler.Intercept()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const printsValue = "#include <stdio.h>\n#include \"value.h\"\nint main(void) { printf(\"%s %d\", COMPILER, VALUE); }\n"

func newCopy(t *testing.T, files map[string]string) *Copy {
	t.Helper()
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs gcc and clang")
	}
	t.Parallel()
	p := must(project.Open(t.TempDir()))
	files["main.c"] = "#ifdef __clang__\n#define COMPILER \"clang\"\n#else\n#define COMPILER \"gcc\"\n#endif\n" + printsValue
	for rel, content := range files {
		must(0, project.WriteFile(filepath.Join(p.Root, rel), []byte(content), 0o644))
	}
	return must(New(t.Context(), script.Host{}, p, nil, p.Scratch("copy")))
}

func (c *Copy) mustPrint(t *testing.T, r Request, want string) *Build {
	t.Helper()
	r.Script = filepath.Join(c.project.Root, "build.sh")
	made := must(c.Build(t.Context(), runner.Here{}, r))
	out := must(c.Run(t.Context(), runner.Here{}, made, script.Job{Args: []string{"bash", "-c", "./app; cat local.h"}}))
	if got := strings.TrimSpace(out.Run().Stdout); got != want {
		t.Errorf("it prints %q, want %q", got, want)
	}
	return made
}

func TestABuildThatNamesGCCAndItsFlagsWorksWithClangToo(t *testing.T) {
	c := newCopy(t, map[string]string{"build.sh": "gcc -Werror -Wlogical-op -fipa-pta main.c -o app", "value.h": "#define VALUE 1"})
	c.mustPrint(t, Request{Compiler: UsersCompiler(nil)}, "gcc 1")
	made := c.mustPrint(t, Request{Compiler: Clang(must(toolchain.FindLLVM()), nil)}, "clang 1")
	if call := made.Log[0]; strings.Join(call.Args, " ") != "-Werror -Wlogical-op main.c -o app" || call.Dir != c.Root || !call.Clang {
		t.Errorf("logged %+v", call)
	}
	if made.Programs.StartThreads() || made.Programs.UseOtherLibraries() {
		t.Errorf("a serial program is described as %+v", made.Programs)
	}
}

func TestNothingGeneratedForOneVersionReachesAnother(t *testing.T) {
	c := newCopy(t, map[string]string{"build.sh": "[ -f value.h ] || cp value.h.in value.h; $CC -g main.c -o app", "value.h.in": "#define VALUE 1"})
	with := func(template string) Request {
		return Request{Compiler: UsersCompiler(nil), Files: project.Contents{"value.h.in": []byte(template)}}
	}
	two := c.mustPrint(t, with("#define VALUE 2"), "clang 2")
	three := c.mustPrint(t, with("#define VALUE 3"), "clang 3")
	same := c.mustPrint(t, with("\n#define VALUE (1 + 1)"), "clang 2")
	if two.Programs.Digest != same.Programs.Digest || two.Programs.Digest == three.Programs.Digest {
		t.Error("the digests do not follow the code")
	}
	broken := with("#error no value")
	broken.Script = filepath.Join(c.project.Root, "build.sh")
	_, err := c.Build(t.Context(), runner.Here{}, broken)
	if failed, ok := errors.AsType[*Error](err); !ok || !strings.Contains(failed.Problem, "no value") {
		t.Errorf("got %v", err)
	}
}

func TestAHiddenFileIsThereForTheRunOnly(t *testing.T) {
	c := newCopy(t, map[string]string{
		"build.sh": "$CC main.c -o app", "local.h": "#define VALUE 2",
		"value.h": "#if __has_include(\"local.h\")\n#include \"local.h\"\n#else\n#define VALUE 1\n#endif",
	})
	c.mustPrint(t, Request{Compiler: UsersCompiler(nil), Hidden: []string{"local.h"}}, "clang 1#define VALUE 2")
	c.mustPrint(t, Request{Compiler: UsersCompiler(nil)}, "clang 2#define VALUE 2")
}
