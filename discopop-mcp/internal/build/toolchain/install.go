package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// DiscoPoP's own requirements are lower bounds, so each part is pinned here.
var (
	compiledPackages = []string{"discopop-profiler==0.0.1a6", "discopop-hotspot-detection==0.0.1a3"}
	purePackages     = []string{
		"discopop==" + Version, "discopop-explorer==0.0.1a3", "discopop-library==0.0.1a11",
		"discopop-gui==0.0.1a3", "discopop-mcp-server==0.0.1a9",
	}
)

// InstallOptions are the choices of [Install] and [InstallClang].
type InstallOptions struct {
	LLVM  string // the root of an LLVM to build for; empty takes the system's
	From  string // the one source of clang to try: apt or conda
	Force bool   // replace a complete install
}

// Install puts the pinned DiscoPoP in a private virtual environment, reporting
// progress to ctx. A complete install is kept, and an interrupted one is redone.
func Install(ctx context.Context, opts InstallOptions) (DiscoPoP, error) {
	venv, err := installDir()
	if err != nil {
		return DiscoPoP{}, err
	}
	if strings.ContainsAny(venv, " \t") {
		return DiscoPoP{}, fault.Newf("DiscoPoP's scripts cannot run from %s, which has a space in its path", venv).
			Next("Set XDG_DATA_HOME to a directory without one, and start the server with --discopop.").Because(ErrPrerequisites)
	}
	unlock, err := lockInstall(ctx, venv)
	if err != nil {
		return DiscoPoP{}, err
	}
	defer unlock()

	if d, err := Find(venv); err == nil && !opts.Force {
		if _, complete := readReceipt(venv); complete && (opts.LLVM == "" || sameDir(opts.LLVM, d.LLVM.Root)) {
			return d, nil
		}
	}
	llvm, python, err := prerequisites(ctx, opts.LLVM)
	if err != nil {
		return DiscoPoP{}, err
	}
	if err := build(ctx, venv, python, llvm); err != nil {
		return DiscoPoP{}, err
	}
	if err := writeReceipt(venv, llvm); err != nil {
		return DiscoPoP{}, fault.Newf("cannot finish the install: %v", err)
	}
	return Find(venv)
}

func sameDir(a, b string) bool {
	abs, err := filepath.Abs(a)
	return err == nil && resolve(abs) == resolve(b)
}

func lockInstall(ctx context.Context, venv string) (unlock func(), err error) {
	lock := flock.New(venv + ".lock")
	locked := false
	if err = os.MkdirAll(filepath.Dir(venv), 0o750); err == nil {
		locked, err = lock.TryLock()
	}
	if err == nil && !locked {
		progress.Reportf(ctx, "waiting for another install to end")
		_, err = lock.TryLockContext(ctx, time.Second)
	}
	if err != nil {
		return nil, fault.Newf("cannot install in %s: %v", filepath.Dir(venv), err).Next("Make it writable, or set XDG_DATA_HOME.").Because(err)
	}
	return func() { _ = lock.Close() }, nil
}

// ErrPrerequisites is in the chain of an error of [Install] for a system on which DiscoPoP cannot be built as it is.
var ErrPrerequisites = errors.New("DiscoPoP cannot be built here")

// prerequisites returns the LLVM and the Python to build with, or names all that is missing at once.
func prerequisites(ctx context.Context, root string) (LLVM, string, error) {
	var llvm LLVM
	missing := append([]need{needClang}, LLVM{}.lacksForBuild()...)
	if root != "" {
		abs, _ := filepath.Abs(root) // a failure shows as a missing clang
		var ok bool
		if llvm, ok = llvmOf(filepath.Join(abs, "bin", "clang")); !ok || !llvm.supported() {
			return LLVM{}, "", fault.Newf("%s has no bin/clang and bin/clang++ of LLVM %d to %d", root, oldestLLVM, newestLLVM).
				Next("Give --llvm the directory that holds LLVM's bin, include and lib. With --only clang, any from 16 on will do.")
		}
		if missing = llvm.lacksForBuild(); len(missing) > 0 {
			return LLVM{}, "", fault.Newf("the LLVM in %s lacks %s", root, describe(llvm.Major, missing)).
				Next("Add that to it, or leave out --llvm.")
		}
	} else {
		llvm.Major = oldestLLVM
		for found := range installedLLVMs(ownLLVM()) {
			if lacks := found.lacksForBuild(); found.supported() && len(lacks) < len(missing) {
				llvm, missing = found, lacks
			}
		}
	}
	if !hasBoost(ctx, llvm) {
		missing = append(missing, needBoost)
	}
	python := findPython(ctx)
	if python == "" {
		missing = append(missing, needPython)
	}
	if ctx.Err() != nil {
		return LLVM{}, "", ctx.Err()
	}
	if len(missing) > 0 {
		// The race checker is not needed to build, but one trip to the package manager is enough.
		return LLVM{}, "", fault.Newf("building DiscoPoP needs %s", describe(llvm.Major, missing)).
			Next("Run `%s`, then `discopop-mcp install` again.", installCommand(llvm.Major, slices.Concat(missing, llvm.lacksRuntimes())...)).Because(ErrPrerequisites)
	}
	return llvm, python, nil
}

func (l LLVM) cmakeDir() string { return l.file("lib/cmake/llvm", "lib64/cmake/llvm") }

func (l LLVM) lacksForBuild() []need {
	needs := l.lacksOpenMP()
	if l.cmakeDir() == "" || l.file("include/llvm/Pass.h") == "" {
		needs = append(needs, needLLVMDev)
	}
	return needs
}

// hasBoost keeps DiscoPoP's build from downloading a Boost of its own.
func hasBoost(ctx context.Context, llvm LLVM) bool {
	for _, prefix := range []string{"/usr", "/usr/local", "/opt/homebrew", llvm.Root, os.Getenv("BOOST_ROOT")} {
		if prefix != "" && project.Exists(filepath.Join(prefix, "include", "boost", "version.hpp")) {
			return true
		}
	}
	// A cluster's modules put it on the compiler's search path.
	return llvm.ClangXX != "" && step{argv: []string{llvm.ClangXX, "-E", "-x", "c++", "-include", "boost/version.hpp", "-o", os.DevNull, os.DevNull}}.run(ctx) == nil
}

// findPython prefers the releases for which DiscoPoP's NumPy comes built.
func findPython(ctx context.Context) string {
	for _, name := range []string{"python3.11", "python3.12", "python3", "python3.13", "python3.14"} {
		python, err := exec.LookPath(name)
		// Debian's Python comes without ensurepip.
		if err == nil && (step{argv: []string{python, "-c", "import sys, ensurepip; sys.exit(sys.version_info < (3, 11))"}}).run(ctx) == nil {
			return python
		}
	}
	return ""
}

func build(ctx context.Context, venv, python string, llvm LLVM) error {
	logPath := venv + ".log"
	log, err := os.Create(logPath)
	if err != nil {
		return fault.Newf("cannot write the install's log: %v", err)
	}
	defer log.Close()
	failed := func(what string, err error) error {
		if ctx.Err() != nil {
			return fault.Newf("the install was interrupted").Next("Run `discopop-mcp install` again; what was downloaded or built is kept.").Because(ctx.Err())
		}
		return fault.Newf("%s: %v", what, err).Next("The whole output is in %s. Fix the cause and run `discopop-mcp install` again.", logPath)
	}

	// pip can leave a package half written, so start afresh; its cache keeps the slow part.
	progress.Reportf(ctx, "making a Python environment in %s", venv)
	if err := removeInstall(venv); err != nil {
		return failed("cannot remove the earlier install", err)
	}
	if err := (step{argv: []string{python, "-m", "venv", venv}, output: log}).run(ctx); err != nil {
		return failed("cannot make a Python environment", err)
	}
	compilers := filepath.Join(venv, "compilers")
	if err := llvm.pin(compilers); err != nil {
		return err
	}
	// A killed pip would leave gigabytes in the system's temporary directory.
	scratch := filepath.Join(venv, "tmp")
	if err := os.Mkdir(scratch, 0o750); err != nil {
		return failed("cannot make a build directory", err)
	}
	defer os.RemoveAll(scratch)
	pip := func(args ...string) error {
		return step{
			argv:   slices.Concat([]string{filepath.Join(venv, "bin", "python3"), "-m", "pip", "install", "--verbose", "--no-input", "--disable-pip-version-check"}, args),
			env:    append(buildEnv(llvm), "TMPDIR="+scratch, "PATH="+joinPath(compilers, filepath.Join(venv, "bin"), os.Getenv("PATH"))),
			output: &pipProgress{ctx: ctx, log: log},
		}.run(ctx)
	}
	if err := pip(slices.Concat(purePackages, compiledPackages)...); err != nil {
		return failed("pip could not install DiscoPoP", err)
	}
	if builtFor(venv, llvm) {
		return nil
	}
	// pip's cache does not know which LLVM a wheel was built for.
	progress.Reportf(ctx, "pip's cached passes are for another LLVM; building them for LLVM %d", llvm.Major)
	if err := pip(append([]string{"--force-reinstall", "--no-deps", "--no-cache-dir"}, compiledPackages...)...); err != nil {
		return failed("pip could not build DiscoPoP's passes", err)
	}
	if !builtFor(venv, llvm) {
		return failed("the build went wrong", fmt.Errorf("its passes are not for LLVM %d", llvm.Major))
	}
	return nil
}

// removeInstall takes the receipt first, so that an interruption leaves nothing that looks complete.
func removeInstall(venv string) error {
	if err := os.RemoveAll(filepath.Join(venv, receiptName)); err != nil {
		return err
	}
	return os.RemoveAll(venv)
}

func buildEnv(llvm LLVM) []string {
	return []string{
		// Debian 12's CMake is too old, and this makes the build fetch a newer one.
		"SKBUILD_CMAKE_VERSION=>=3.28,<4.4",
		"SKBUILD_CMAKE_DEFINE=" + strings.Join([]string{
			"CMAKE_C_COMPILER=" + llvm.Clang,
			"CMAKE_CXX_COMPILER=" + llvm.ClangXX,
			"LLVM_DIST_PATH=" + llvm.Root,
			"LLVM_DIR=" + llvm.cmakeDir(),
			"CMAKE_PREFIX_PATH=" + llvm.Root,
			// The scan for C++ modules needs clang-scan-deps; without it CMake reports that OpenMP is missing.
			"CMAKE_CXX_SCAN_FOR_MODULES=OFF",
			// The profiler's pass must find the libomp of an LLVM outside the system's directories.
			"CMAKE_INSTALL_RPATH_USE_LINK_PATH=ON",
		}, ";"),
		"PIP_USER=0",
		"PYTHONUNBUFFERED=1",
	}
}

func builtFor(venv string, llvm LLVM) bool {
	d, err := locate(filepath.Join(venv, "bin"))
	if err != nil {
		return false
	}
	profiler, _ := passMajor(d.ProfilerLibs, "LLVMDiscoPoP") // an error gives 0
	hotspot, _ := passMajor(d.HotspotLibs, "LLVMHotspotDetection")
	return profiler == llvm.Major && hotspot == llvm.Major
}

var (
	pipCollects = regexp.MustCompile(`^Collecting `)
	pipBuilds   = regexp.MustCompile(`^\s*Running command Building wheel for (discopop\S+)`)
	ninjaCounts = regexp.MustCompile(`^\s*\[(\d+)/(\d+)\] `)
	pipInstalls = regexp.MustCompile(`^Installing collected packages`)
)

// pipProgress turns the output of `pip install --verbose` into progress reports.
type pipProgress struct {
	ctx       context.Context
	log       *os.File
	partial   string
	collected int
	building  string
}

func (p *pipProgress) Write(data []byte) (int, error) {
	lines := strings.Split(p.partial+string(data), "\n")
	p.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if pipCollects.MatchString(line) {
			if p.collected++; p.collected%20 == 1 {
				progress.Reportf(p.ctx, "downloading Python packages (%d so far)", p.collected)
			}
		} else if match := pipBuilds.FindStringSubmatch(line); match != nil {
			p.building = match[1]
			progress.Reportf(p.ctx, "configuring %s", p.building)
		} else if match := ninjaCounts.FindStringSubmatch(line); match != nil && p.building != "" {
			progress.Reportf(p.ctx, "compiling %s: %s of %s", p.building, match[1], match[2])
		} else if pipInstalls.MatchString(line) {
			progress.Reportf(p.ctx, "unpacking Python packages")
		}
	}
	return p.log.Write(data)
}
