package toolchain

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// standInPython puts a Python on PATH whose pip runs the shell command pip, with the environment in $venv.
func standInPython(t *testing.T, pip string) {
	t.Helper()
	dir := t.TempDir()
	script(t, filepath.Join(dir, "python3.11"), `case $2 in
venv) mkdir -p "$3/bin" && cp "$0" "$3/bin/python3";;
pip) venv=$(dirname "$(dirname "$0")"); `+pip+`;;
esac`)
	t.Setenv("PATH", dir+":/usr/bin:/bin")
}

func TestInstallSurvivesFailureAndInterruption(t *testing.T) {
	d := installed(t)
	own := hideInstalls(t)

	standInPython(t, "echo 'no route to the index'; exit 1")
	_, err := Install(t.Context(), InstallOptions{})
	wantFault(t, err, "no route to the index", own+".log")

	standInPython(t, `touch "$venv/half"; echo Collecting discopop; sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	_, err = Install(progress.WithListener(ctx, func(message string) {
		if strings.HasPrefix(message, "downloading") {
			cancel()
		}
	}), InstallOptions{})
	cancel()
	wantFault(t, err, "interrupted", "again")
	_, err = Find("")
	wantFault(t, err, "not installed", "install")

	standInPython(t, `ln -s "`+d.BinDir+`"/discopop_* "$venv/bin"; ln -s "`+filepath.Dir(d.BinDir)+`/lib" "$venv"`)
	got, err := Install(t.Context(), InstallOptions{LLVM: d.LLVM.Root})
	if err != nil || got.BinDir != filepath.Join(own, "bin") || got.LLVM.Major != d.LLVM.Major || project.Exists(filepath.Join(own, "half")) {
		t.Fatalf("Install = %+v, %v", got, err)
	}

	standInPython(t, "exit 1")
	if _, err := Install(t.Context(), InstallOptions{}); err != nil {
		t.Errorf("a complete install was redone: %v", err)
	}
	_, err = Install(t.Context(), InstallOptions{Force: true})
	wantFault(t, err, "pip could not", "again")
}

func TestInstallRebuildsCachedPassesOfAnotherLLVM(t *testing.T) {
	d := installed(t)
	own := hideInstalls(t)
	root := t.TempDir()
	touch(t, root, "bin/clang", "bin/clang++", "lib/clang/22/include/omp.h", "lib/libomp.so", "lib/cmake/llvm/x", "include/llvm/Pass.h")
	standInPython(t, `echo "$*"; ln -sf "`+d.BinDir+`"/discopop_* "$venv/bin"; ln -sfn "`+filepath.Dir(d.BinDir)+`/lib" "$venv/lib"`)
	_, err := Install(t.Context(), InstallOptions{LLVM: root})
	wantFault(t, err, "not for LLVM 22", "again")
	if log, _ := os.ReadFile(own + ".log"); !strings.Contains(string(log), "--no-cache-dir discopop-profiler==") {
		t.Errorf("pip was not told to build anew:\n%s", log)
	}
}

func TestInstallNamesWhatIsMissing(t *testing.T) {
	hideInstalls(t)
	root := t.TempDir()
	_, err := Install(t.Context(), InstallOptions{LLVM: root})
	wantFault(t, err, "has no bin/clang", "--llvm")

	touch(t, root, "bin/clang", "bin/clang++", "lib/clang/20/include/x.h")
	_, err = Install(t.Context(), InstallOptions{LLVM: root})
	wantFault(t, err, "lacks OpenMP for clang, LLVM's headers", "--llvm")

	t.Setenv("PATH", t.TempDir())
	_, err = Install(t.Context(), InstallOptions{})
	wantFault(t, err, "Python 3.11", installCommand(oldestLLVM))

	t.Setenv("XDG_DATA_HOME", filepath.Join(root, "my data"))
	_, err = Install(t.Context(), InstallOptions{})
	wantFault(t, err, "space", "XDG_DATA_HOME")
}

func TestPipProgress(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	output := &pipProgress{ctx: progress.WithListener(t.Context(), func(m string) { got = append(got, m) }), log: log}
	for _, chunk := range []string{
		"Collecting discopop==5\nCollecting six\n  Installing collected packages: cmake\n  Running command Building wheel for disco",
		"pop-profiler (pyproject.toml)\n  [3/89] Building CXX object x.o\nInstalling collected packages: six\n",
	} {
		_, writeErr := output.Write([]byte(chunk))
		err = errors.Join(err, writeErr)
	}
	want := []string{
		"downloading Python packages (1 so far)", "configuring discopop-profiler",
		"compiling discopop-profiler: 3 of 89", "unpacking Python packages",
	}
	if diff := cmp.Diff(want, got); diff != "" || errors.Join(err, log.Close()) != nil {
		t.Error(diff, err)
	}
}
