// Package toolchain finds, installs and checks the programs that discopop-mcp
// runs: clang with its runtimes, and DiscoPoP with the clang that its passes were built for.
//
// Finding only looks at files, so it is cheap enough to repeat for every call.
// Every error is a [fault.Error] that says what to do.
package toolchain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Version is the release of DiscoPoP that [Install] installs and the tests use.
const Version = "5.0.3a2"

const installAdvice = "Run `discopop-mcp install` in a terminal (about ten minutes), or start the server with --discopop DIR. profile_program works without DiscoPoP."

// commands are the programs of DiscoPoP that the pipeline runs.
var commands = []string{
	"discopop_cc", "discopop_cxx", "discopop_explorer",
	"discopop_hotspot_cc", "discopop_hotspot_cxx", "discopop_hotspot_analyzer",
}

// DiscoPoP is a complete installation. All paths are absolute.
type DiscoPoP struct {
	BinDir       string // holds discopop_cc and the other commands
	Python       string // imports DiscoPoP's packages
	ProfilerLibs string // holds the profiler's pass, runtime, CC_wrapper.sh and CXX_wrapper.sh
	HotspotLibs  string // the same for hotspot detection
	LLVM         LLVM   // the one that the passes load into
}

// Find returns the DiscoPoP in dir, a Python environment or its bin directory.
// With an empty dir it tries our own install, VIRTUAL_ENV and PATH, in that order.
func Find(dir string) (DiscoPoP, error) {
	if dir != "" {
		for _, bin := range []string{filepath.Join(dir, "bin"), dir} {
			if holdsDiscoPoP(bin) {
				return open(bin)
			}
		}
		return DiscoPoP{}, fault.Newf("%s holds no DiscoPoP", dir).
			Next("Give --discopop the Python environment that has bin/discopop_cc, or leave it out and run `discopop-mcp install`.")
	}
	if own, err := installDir(); err == nil {
		if _, complete := readReceipt(own); complete {
			return open(filepath.Join(own, "bin"))
		}
	}
	if venv := os.Getenv("VIRTUAL_ENV"); venv != "" && holdsDiscoPoP(filepath.Join(venv, "bin")) {
		return open(filepath.Join(venv, "bin"))
	}
	if command, err := exec.LookPath("discopop_cc"); err == nil {
		// pipx and uv put links on PATH.
		return open(filepath.Dir(resolve(command)))
	}
	return DiscoPoP{}, fault.Newf("DiscoPoP is not installed").Next(installAdvice)
}

func holdsDiscoPoP(bin string) bool { return project.Exists(filepath.Join(bin, "discopop_cc")) }

func open(bin string) (DiscoPoP, error) {
	d, err := locate(bin)
	if err != nil {
		return DiscoPoP{}, err
	}
	major, err := passMajor(d.HotspotLibs, "LLVMHotspotDetection")
	if err != nil {
		return DiscoPoP{}, fault.Newf("cannot tell which LLVM the DiscoPoP in %s was built for: %v", bin, err).Next(installAdvice)
	}
	receipt, _ := readReceipt(filepath.Dir(d.BinDir))
	for llvm := range installedLLVMs(receipt.LLVM) {
		if llvm.Major == major {
			d.LLVM = llvm
			return d, nil
		}
	}
	return DiscoPoP{}, fault.Newf("the DiscoPoP in %s was built for LLVM %d, but clang %d was not found", bin, major, major).
		Next("Run `%s`, or build DiscoPoP for another LLVM with `discopop-mcp install --force`.", installCommand(major, needClang))
}

// locate fills in everything but the LLVM.
func locate(bin string) (DiscoPoP, error) {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return DiscoPoP{}, fault.Newf("cannot resolve DiscoPoP's directory: %v", err)
	}
	d := DiscoPoP{BinDir: bin}
	lacks := func(part string) error {
		return fault.Newf("the DiscoPoP in %s lacks %s, so it is incomplete or not release %s", bin, part, Version).
			Next("Run `discopop-mcp install --force` for a private copy of that release.")
	}
	for _, name := range commands {
		if !project.Exists(d.Command(name)) {
			return DiscoPoP{}, lacks(name)
		}
	}
	if d.Python = interpreter(bin); d.Python == "" {
		return DiscoPoP{}, lacks("its Python")
	}
	if d.ProfilerLibs = sitePackage(bin, "discopop-profiler.libs"); d.ProfilerLibs == "" {
		return DiscoPoP{}, lacks("the profiler's libraries")
	}
	if d.HotspotLibs = sitePackage(bin, "discopop-hotspot-detection.libs"); d.HotspotLibs == "" {
		return DiscoPoP{}, lacks("the hotspot detection's libraries")
	}
	return d, nil
}

// interpreter returns a virtual environment's Python, or the one that a
// `pip install --user` wrote into the first line of its commands.
func interpreter(bin string) string {
	if python := filepath.Join(bin, "python3"); project.Exists(python) {
		return python
	}
	script, _ := os.ReadFile(filepath.Join(bin, "discopop_explorer")) // unreadable is as good as absent
	first, _, _ := strings.Cut(string(script), "\n")
	if python, ok := strings.CutPrefix(first, "#!"); ok && strings.Contains(python, "python") && project.Exists(python) {
		return python
	}
	return ""
}

// sitePackage returns the directory name among the packages that belong to bin, or "".
func sitePackage(bin, name string) string {
	prefix := filepath.Dir(bin)
	found, _ := fs.Glob(os.DirFS(prefix), "lib*/python*/*-packages/"+name) // the pattern is well formed
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(prefix, found[0])
}

// Command returns the path of one of DiscoPoP's programs.
func (d DiscoPoP) Command(name string) string { return filepath.Join(d.BinDir, name) }

// Path returns the PATH under which DiscoPoP's commands work. Its compiler
// wrappers take the newest clang-N that they see, so Path makes links in dir
// that put the right clang under the newest name.
func (d DiscoPoP) Path(dir string) (string, error) {
	if err := d.LLVM.pin(dir); err != nil {
		return "", err
	}
	return joinPath(dir, d.BinDir, os.Getenv("PATH")), nil
}

// ExplorerEnv returns the variables that keep discopop_explorer off the network.
// It asks for newer releases, with no timeout, unless a file in its HOME forbids it.
func (d DiscoPoP) ExplorerEnv() ([]string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fault.Newf("there is no cache directory: %v", err).Next("Set HOME in the server's environment.")
	}
	// The directory is kept because matplotlib spends seconds on the font cache in it.
	home := filepath.Join(cache, "discopop-mcp", "explorer-home")
	settings := filepath.Join(home, ".discopop_config", "auto_updater", "settings.json")
	if !project.Exists(settings) {
		if err := project.WriteFile(settings, []byte(`{"automatic_check_active": false}`), 0o644); err != nil {
			return nil, fault.Newf("cannot prepare the explorer's home: %v", err).Next("Make %s writable, or set XDG_CACHE_HOME.", cache)
		}
	}
	env := []string{"HOME=" + home}
	if prefix := filepath.Dir(d.BinDir); filepath.Dir(d.Python) != d.BinDir {
		env = append(env, "PYTHONUSERBASE="+prefix) // a `pip install --user` is found through HOME
	}
	return env, nil
}

func joinPath(dirs ...string) string {
	// A trailing separator would put the working directory on PATH.
	return strings.TrimRight(strings.Join(dirs, string(os.PathListSeparator)), string(os.PathListSeparator))
}

// resolve follows links where it can.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// link makes path a symbolic link to target. Other processes may be doing the same.
func link(target, path string) error {
	if current, err := os.Readlink(path); err == nil {
		if current == target {
			return nil
		}
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("replace link: %w", err)
		}
	}
	if err := os.Symlink(target, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("make link: %w", err)
	}
	return nil
}
