package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
)

// standIns hides our installs, and puts scripts in place of the package managers. They see this machine's LLVM in $LLVM.
func standIns(t *testing.T, scripts map[string]string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs clang")
	}
	clang, err := FindClang()
	if err != nil {
		t.Fatal(err)
	}
	hideInstalls(t)
	dir := t.TempDir()
	for _, name := range []string{"apt-get", "apt-cache", "dpkg-deb", "micromamba"} {
		script(t, filepath.Join(dir, name), scripts[name]+"\necho '"+name+" is offline'; exit 1")
	}
	t.Setenv("PATH", dir+":/usr/bin:/bin")
	t.Setenv("LLVM", clang.Root)
	t.Setenv("XDG_DATA_HOME", filepath.Join(resolve(t.TempDir()), "it's $mine"))
}

func TestInstallClangUnpacksTheSystemsPackages(t *testing.T) {
	standIns(t, map[string]string{
		"apt-cache": `printf 'libomp-14-dev - x\nlibomp-17-dev - x\n'; exit`,
		"apt-get":   `case "$*" in *-17-dev*) touch "$(dirname "$2")/archives/all.deb";; esac; exit`,
		"dpkg-deb": `cd "$3"; mkdir -p usr/lib/llvm-17/bin usr/lib/x-linux-gnu; touch usr/lib/x-linux-gnu/libneeded.so.1; cd usr/lib/llvm-17
			ln -s "$LLVM/lib" .; ln -s "$LLVM/bin/clang" "$LLVM/bin/clang++" bin
			printf '#!/bin/sh\nls "$LD_LIBRARY_PATH"' >bin/llvm-symbolizer; chmod +x bin/llvm-symbolizer; exit`,
	})
	t.Setenv("LD_LIBRARY_PATH", "")
	first, err := InstallClang(t.Context(), InstallOptions{From: "apt"})
	if found, _ := FindClang(); err != nil || found != first || !strings.Contains(first.Clang, "it's $mine") {
		t.Fatalf("installed %+v, %v; then found %+v", first, err, found)
	}
	if seen, err := exec.CommandContext(t.Context(), first.Symbolizer).Output(); string(seen) != "libneeded.so.1\n" {
		t.Errorf("an unpacked program sees the libraries %q, %v", seen, err)
	}

	_, err = InstallClang(t.Context(), InstallOptions{From: "conda"})
	wantFault(t, err, "micromamba is offline", "clang.log")
	if kept, err := InstallClang(t.Context(), InstallOptions{}); kept != first {
		t.Errorf("after a failed install: %+v, %v", kept, err)
	}
	script(t, first.Clang, "exit 127")
	if _, err := InstallClang(t.Context(), InstallOptions{}); err != nil || project.Exists(first.Root) {
		t.Errorf("a clang that no longer starts was not replaced: %v", err)
	}
}

func TestInstallClangGoesOnToConda(t *testing.T) {
	standIns(t, map[string]string{"micromamba": `ln -s "$LLVM" "$4"; exit`})
	clang, err := InstallClang(t.Context(), InstallOptions{Force: true})
	if err != nil || clang.Root != os.Getenv("LLVM") || ownClang() != clang.Root {
		t.Errorf("got %+v, %v", clang, err)
	}
	// It has every file, but builds nothing.
	_, err = InstallClang(t.Context(), InstallOptions{LLVM: wholeLLVM(t, 18)})
	if err == nil || ownClang() != clang.Root {
		t.Errorf("a broken LLVM was taken: %v", err)
	}
}
