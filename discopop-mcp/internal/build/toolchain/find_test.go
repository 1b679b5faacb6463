package toolchain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// installed returns this machine's DiscoPoP.
func installed(t *testing.T) DiscoPoP {
	t.Helper()
	if testing.Short() {
		t.Skip("needs DiscoPoP")
	}
	d, err := Find("")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// touch makes executable files under root.
func touch(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		script(t, filepath.Join(root, name), "")
	}
}

func script(t *testing.T, path, body string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

// mirror makes venv look like an install, with links to the real one's parts.
func mirror(t *testing.T, d DiscoPoP, venv string) string {
	t.Helper()
	for _, name := range append([]string{"python3"}, commands...) {
		script(t, filepath.Join(venv, "bin", name), `exec "`+d.Command(name)+`" "$@"`)
	}
	if err := os.Symlink(filepath.Join(filepath.Dir(d.BinDir), "lib"), filepath.Join(venv, "lib")); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(venv, "bin")
}

// hideInstalls leaves Find nothing to find, and returns the place of our own install.
func hideInstalls(t *testing.T) string {
	t.Helper()
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv(LLVMVariable, "")
	t.Setenv("PATH", "/usr/bin:/bin")
	own, err := installDir()
	if err != nil {
		t.Fatal(err)
	}
	return own
}

func wantFault(t *testing.T, err error, message, next string) {
	t.Helper()
	problem, ok := fault.From(err)
	if !ok || !strings.Contains(problem.Message, message) || !strings.Contains(problem.NextStep, next) {
		t.Errorf("got %v, want a fault with %q and then %q", err, message, next)
	}
}

func TestFindOrder(t *testing.T) {
	d := installed(t)
	own := hideInstalls(t)
	want := func(dir, bin string) {
		t.Helper()
		if got, err := Find(dir); err != nil || got.BinDir != bin || got.LLVM != d.LLVM {
			t.Errorf("Find(%q) = %+v, %v; want the one in %s", dir, got, err, bin)
		}
	}
	onPath := mirror(t, d, resolve(t.TempDir()))
	t.Setenv("PATH", onPath) // and so no clang is on PATH
	want("", onPath)

	active := mirror(t, d, t.TempDir())
	t.Setenv("VIRTUAL_ENV", filepath.Dir(active))
	want("", active)

	ownBin := mirror(t, d, own)
	want("", active) // ours is still being installed
	if err := project.WriteFile(filepath.Join(own, receiptName), []byte(`{"version":1}`), 0o644); err != nil {
		t.Fatal(err)
	}
	want("", ownBin)
	want(onPath, onPath)
	want(filepath.Dir(onPath), onPath)
}

func TestFindSaysHowToMend(t *testing.T) {
	hideInstalls(t)
	_, err := Find("")
	wantFault(t, err, "not installed", "discopop-mcp install")
	dir := t.TempDir()
	_, err = Find(dir)
	wantFault(t, err, "holds no DiscoPoP", "--discopop")
	touch(t, dir, "bin/discopop_cc")
	_, err = Find(dir)
	wantFault(t, err, "lacks discopop_cxx", "install --force")
}

func TestLLVMOfEachLayout(t *testing.T) {
	for name, test := range map[string]struct {
		files      []string
		major      int
		clang, cxx string
	}{
		"Debian":   {[]string{"bin/clang", "bin/clang++", "lib/clang/20/include/x.h"}, 20, "bin/clang", "bin/clang++"},
		"old":      {[]string{"bin/clang", "bin/clang++", "lib64/clang/14.0.6/include/x.h"}, 14, "bin/clang", "bin/clang++"},
		"numbered": {[]string{"bin/clang-21", "bin/clang++-21", "bin/clang++", "lib/clang/19/x"}, 21, "bin/clang-21", "bin/clang++-21"},
		"no C++":   {files: []string{"bin/clang-21"}},
		"ccache":   {files: []string{"bin/ccache", "bin/clang++", "lib/clang/19/x"}},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(resolve(t.TempDir()), "llvm [x]")
			touch(t, root, test.files...)
			command := filepath.Join(t.TempDir(), "clang")
			if err := os.Symlink(filepath.Join(root, test.files[0]), command); err != nil {
				t.Fatal(err)
			}
			got, ok := llvmOf(command)
			if ok != (test.major != 0) {
				t.Fatalf("found = %v: %+v", ok, got)
			}
			want := LLVM{test.major, root, filepath.Join(root, test.clang), filepath.Join(root, test.cxx)}
			if diff := cmp.Diff(want, got); ok && diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestANewerClangIsNotHandedThePasses(t *testing.T) {
	d := installed(t)
	newer := t.TempDir()
	for _, name := range []string{"clang-22", "clang++-22", "clang-21"} {
		script(t, filepath.Join(newer, "bin", name), "exit 1")
	}
	t.Setenv("PATH", filepath.Join(newer, "bin")+":"+os.Getenv("PATH"))
	found, err := Find("")
	if err != nil || found.LLVM != d.LLVM {
		t.Fatalf("Find = %+v, %v", found, err)
	}
	if _, err := inScratch(t.Context(), found, scratch.profileCXX); err != nil {
		t.Error(err)
	}
}

func TestExplorerEnvTurnsOffTheUpdateCheck(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	env, err := DiscoPoP{BinDir: "/user/bin", Python: "/usr/bin/python3"}.ExplorerEnv()
	if err != nil || len(env) != 2 || env[1] != "PYTHONUSERBASE=/user" {
		t.Fatalf("got %q, %v", env, err)
	}
	settings, err := os.ReadFile(filepath.Join(strings.TrimPrefix(env[0], "HOME="), ".discopop_config/auto_updater/settings.json"))
	if string(settings) != `{"automatic_check_active": false}` {
		t.Errorf("settings = %q, %v", settings, err)
	}
}
