package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/confine"
	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// Real compilers are given the flags that check would refuse, so that confinement stands alone.
// Each attempt must work with confinement off, or it would prove nothing.
func TestCompilersAreConfined(t *testing.T) {
	if testing.Short() {
		t.Skip("needs g++ and clang++")
	}
	sandbox, err := confine.New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	private := t.TempDir()
	secret, leaked := filepath.Join(private, "secret"), filepath.Join(private, "leaked")
	if err := os.WriteFile(secret, []byte("hush\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	config := Config{Timeout: time.Minute, MaxConcurrency: 1}
	confined := newBackend(config, sandbox.Run)
	exposed := newBackend(config, func(ctx context.Context, _ confine.Policy, spec proc.Spec) (proc.Result, error) {
		spec.Env = append(spec.Env, "SOURCE_DATE_EPOCH=0") // As if our environment came along.
		return proc.Run(ctx, spec)
	})
	exposed.machine = confined.machine
	t.Setenv("SOURCE_DATE_EPOCH", "0")

	type attempt struct {
		name, only, source, shows string
		flags                     []string
	}
	attempts := []attempt{
		{name: "include", source: `#include "` + secret + `"`, shows: "hush"},
		{name: "quoted line", only: gcc, source: "#line 1 \"" + secret + "\"\nerror", shows: "hush"},
		{name: "incbin", only: clang, source: `asm(".incbin \"` + secret + `\"");`, shows: "hush"},
		{name: "response file", flags: []string{"@" + secret}, shows: "hush"},
		{name: "environment", only: gcc, source: "const char* date = __DATE__;", shows: "1970"},
		{name: "write", flags: []string{"-MD", "-MF", leaked}, shows: "was written"},
		{name: "another program", only: gcc, flags: []string{"-wrapper", "/bin/echo,hu\bsh"}, shows: "hush"},
	}
	if sandbox.Hides {
		attempts = append(attempts, attempt{name: "existence", source: "#if __has_include(\"" + secret + "\")\n#warning exists\n#endif", shows: "exists"})
	}
	kinds := map[string]bool{}
	for _, compiler := range confined.machine().compilers {
		if kinds[compiler.kind] {
			continue
		}
		kinds[compiler.kind] = true
		for _, a := range attempts {
			if a.only != "" && a.only != compiler.kind {
				continue
			}
			for _, b := range []*Backend{confined, exposed} {
				told := compileUnchecked(t, b, compiler, a.source, a.flags)
				if os.Remove(leaked) == nil {
					told += "a file was written"
				}
				if strings.Contains(told, a.shows) != (b == exposed) {
					t.Errorf("%s, %s, confined %v: %.600s", compiler.id, a.name, b == confined, told)
				}
			}
		}
	}
	if !kinds[gcc] || !kinds[clang] {
		t.Errorf("found %v, want gcc and clang", kinds)
	}
}

func compileUnchecked(t *testing.T, b *Backend, compiler *program, source string, flags []string) string {
	t.Helper()
	request := backend.Request{Source: source, Configuration: backend.Configuration{Arguments: flags}}
	dir, err := b.newScratch(request)
	if err != nil {
		t.Fatal(err)
	}
	defer dir.remove()
	result, _, err := job{scratch: dir, Request: request, compiler: compiler}.compile(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(result.Diagnostics, result.Assembly)
}

// Docker's default profile and Ubuntu 24.04 forbid user namespaces, which leaves Landlock alone.
func TestProjectWithoutUserNamespaces(t *testing.T) {
	if testing.Short() {
		t.Skip("needs g++ and git")
	}
	setUp := exec.CommandContext(t.Context(), "sh", "-ec", `mkdir root; echo '#error hush' > secret.h; cd root
		echo '#define K 111' > k.h; echo '#include "k.h"
		int f() { return K; }' > a.cpp; echo '#include "../secret.h"' > b.cpp
		git init -q; git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm files; echo '#define K 222' > k.h`)
	setUp.Dir = t.TempDir()
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	roots, err := project.NewRoots([]string{filepath.Join(setUp.Dir, "root")})
	if err != nil {
		t.Fatal(err)
	}
	b := newBackend(Config{Roots: roots, ProjectTimeout: time.Minute, MaxConcurrency: 1}, confine.Sandbox{}.Run)
	compiler, _ := b.machine().standIn("g++")
	for _, c := range []struct{ path, revision, flag, want string }{
		{"a.cpp", "", "-O2", "222"}, {"a.cpp", "HEAD", "-O2", "111"}, {"b.cpp", "", "-O2", "Permission denied"},
		{"a.cpp", "", "-fdump-tree-original=" + roots[0] + "/k.h", "Permission denied"},
	} {
		units, err := b.Units(c.path, "", "")
		if err != nil {
			t.Fatal(err)
		}
		units[0].Revision = c.revision
		result, err := b.Compile(t.Context(), backend.Request{Unit: &units[0], Configuration: backend.Configuration{
			CompilerID: compiler.id, Arguments: []string{c.flag}, Filters: backend.DefaultFilters(),
		}})
		if err != nil {
			t.Fatal(err)
		}
		if told := fmt.Sprint(result.Diagnostics, result.Assembly); !strings.Contains(told, c.want) || strings.Contains(told, "hush") {
			t.Errorf("%+v: %s", c, told)
		}
	}
}

func TestOnlyAbandonedScratchIsRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	ages := map[string]time.Duration{scratchPrefix + "old": 3 * time.Hour, scratchPrefix + "live": time.Minute, "other": 3 * time.Hour}
	for name, age := range ages {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.Mkdir(path, 0o700), os.Chtimes(path, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	removeAbandoned()
	for name := range ages {
		if _, err := os.Stat(filepath.Join(dir, name)); (err != nil) != (name == scratchPrefix+"old") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
