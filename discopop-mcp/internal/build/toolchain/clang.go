package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// A source puts an LLVM somewhere in dir without root, and returns its root.
type source struct {
	name  string
	fetch func(ctx context.Context, dir string, log io.Writer) (string, error)
}

// The system's packages come first: they are a third of the size, and see the system's
// libraries, whereas conda-forge's clang has C headers of its own.
var sources = []source{{"apt", fromApt}, {"conda", fromConda}}

// InstallClang makes [FindClang] succeed. It keeps a clang that is already whole, unless opts ask for another.
func InstallClang(ctx context.Context, opts InstallOptions) (Clang, error) {
	dir, err := clangDir()
	if err != nil {
		return Clang{}, err
	}
	// An unpacked clang no longer starts once a system library that it shares is removed.
	if clang, err := FindClang(); err == nil && opts == (InstallOptions{}) && (step{argv: []string{clang.Clang, "--version"}}).run(ctx) == nil {
		return clang, nil
	}
	unlock, err := lockInstall(ctx, dir)
	if err != nil {
		return Clang{}, err
	}
	defer unlock()
	if opts.LLVM != "" {
		return adopt(ctx, dir, opts.LLVM)
	}
	log, err := os.Create(dir + ".log")
	if err != nil {
		return Clang{}, fault.Newf("cannot write the install's log: %v", err)
	}
	defer log.Close()
	var failures []string
	for _, source := range sources {
		if opts.From != "" && opts.From != source.name {
			continue
		}
		clang, err := source.install(ctx, dir, log)
		if err == nil {
			return clang, nil
		} else if ctx.Err() != nil {
			return Clang{}, fault.Newf("the install was interrupted").Next("Run `discopop-mcp install` again.").Because(ctx.Err())
		}
		failures = append(failures, fmt.Sprintf("%s: %v", source.name, err))
	}
	return Clang{}, fault.Newf("clang could not be installed. %s", strings.Join(failures, "; ")).
		Next("Put micromamba, mamba or conda on PATH and try again, or run `%s`. The whole output is in %s.", clangCommand(), log.Name())
}

// install fetches beside an earlier install, which stays in use until the new one works.
func (s source) install(ctx context.Context, dir string, log io.Writer) (clang Clang, err error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return Clang{}, err
	}
	place, err := os.MkdirTemp(dir, s.name+"-")
	if err != nil {
		return Clang{}, err
	}
	root, err := s.fetch(ctx, place, log)
	if err == nil {
		clang, err = adopt(ctx, dir, root)
	}
	unused := []string{place}
	if err == nil {
		entries, _ := os.ReadDir(dir) // What stays only takes room.
		unused = nil
		for _, entry := range entries {
			if entry.IsDir() && entry.Name() != filepath.Base(place) {
				unused = append(unused, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return clang, errors.Join(err, project.RemoveAll(unused...))
}

// adopt makes the LLVM at root the preferred one, if it builds and runs parallel programs.
func adopt(ctx context.Context, dir, root string) (Clang, error) {
	root, _ = filepath.Abs(root) // a failure shows as a missing clang
	llvm, ok := llvmOf(filepath.Join(root, "bin", "clang"))
	const advice = "Give --llvm the directory that holds a whole LLVM's bin and lib."
	if !ok || llvm.Major < oldestClang {
		return Clang{}, fault.Newf("%s has no bin/clang and bin/clang++ of LLVM %d or newer", root, oldestClang).Next(advice)
	} else if needs := llvm.lacksRuntimes(); len(needs) > 0 {
		return Clang{}, fault.Newf("the LLVM in %s lacks %s", root, describe(llvm.Major, needs)).Next(advice)
	}
	progress.Reportf(ctx, "testing clang %d", llvm.Major)
	if _, err := inScratch(ctx, DiscoPoP{}, func(s scratch) (string, error) { return s.openMPOf(llvm) }); err != nil {
		return Clang{}, err
	}
	return llvm.whole(), writeReceipt(dir, llvm)
}

func fromConda(ctx context.Context, dir string, log io.Writer) (string, error) {
	// Each of the three is often a shell function, which leaves its program in a variable.
	for _, name := range []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")} {
		if conda, err := exec.LookPath(name); err == nil {
			progress.Reportf(ctx, "installing conda-forge's clang with %s (about 1.4 GB)", filepath.Base(conda))
			root := filepath.Join(dir, "llvm")
			return root, step{output: log, argv: []string{
				conda, "create", "--yes", "--prefix", root, "--override-channels", "--channel", "conda-forge",
				"clang", "clangxx", "llvm-openmp", "compiler-rt", "llvm-tools",
			}}.run(ctx)
		}
	}
	return "", errors.New("micromamba, mamba and conda are not on PATH")
}

var openMPPackage = regexp.MustCompile(`(?m)^libomp-(\d+)-dev `)

// fromApt unpacks the system's packages of LLVM, with those of their dependencies that are not installed.
func fromApt(ctx context.Context, dir string, log io.Writer) (string, error) {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return "", errors.New("this system has no apt-get")
	}
	// apt needs no root for lists and downloads of its own, without the system's hooks.
	state := filepath.Join(dir, "apt")
	defer os.RemoveAll(state)
	lists, archives, config := filepath.Join(state, "lists"), filepath.Join(state, "archives"), filepath.Join(state, "apt.conf")
	if err := errors.Join(os.MkdirAll(filepath.Join(lists, "partial"), 0o755), os.MkdirAll(filepath.Join(archives, "partial"), 0o755),
		os.WriteFile(config, []byte("#clear APT::Update;\n#clear DPkg::Post-Invoke;\nDebug::NoLocking true;\n"), 0o644)); err != nil {
		return "", err
	}
	var output bytes.Buffer
	apt := func(command string, args ...string) error {
		options := []string{command, "-c", config, "-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + state, "-o", "Dir::Cache::Archives=" + archives}
		return step{argv: append(options, args...), env: []string{"LC_ALL=C"}, output: io.MultiWriter(log, &output)}.run(ctx)
	}
	progress.Reportf(ctx, "reading the system's package lists")
	if err := errors.Join(apt("apt-get", "update"), apt("apt-cache", "search", "--names-only", `^libomp-[0-9]+-dev$`)); err != nil {
		return "", err
	}
	major := preferredRelease(output.String())
	if major < oldestClang {
		return "", fmt.Errorf("this system has no packages of clang %d or newer", oldestClang)
	}
	progress.Reportf(ctx, "downloading the packages of clang %d", major)
	// These must lie in one tree, even if some are installed.
	packages := fmt.Sprintf(`^(clang|llvm|libomp5)-%[1]d$ ^lib(omp|clang-common|clang-rt)-%[1]d-dev$ llvm-%[1]d-linker-tools`, major)
	if err := apt("apt-get", append([]string{"install", "--download-only", "--reinstall", "--yes", "--no-install-recommends"}, strings.Fields(packages)...)...); err != nil {
		return "", err
	}
	progress.Reportf(ctx, "unpacking clang %d", major)
	for _, archive := range (LLVM{Root: archives}).files("*.deb") {
		if err := (step{argv: []string{"dpkg-deb", "--extract", archive, dir}, output: log}).run(ctx); err != nil {
			return "", err
		}
	}
	root := filepath.Join(dir, "usr", "lib", fmt.Sprintf("llvm-%d", major))
	return root, relocate(dir, root)
}

// preferredRelease is the one that the tests use, or else the newest in apt's listing.
func preferredRelease(listing string) int {
	releases := []int{0}
	for _, match := range openMPPackage.FindAllStringSubmatch(listing, -1) {
		release, _ := strconv.Atoi(match[1]) // digits
		releases = append(releases, release)
	}
	if slices.Contains(releases, oldestLLVM) {
		return oldestLLVM
	}
	return slices.Max(releases)
}

// relocate lets the programs of an LLVM that was unpacked in dir find their libraries, and the programs that it builds find OpenMP's.
func relocate(dir, root string) error {
	libraries, bin, programs := filepath.Join(dir, "libraries"), filepath.Join(root, "bin"), filepath.Join(root, "programs")
	err := errors.Join(os.Mkdir(libraries, 0o755), os.Rename(bin, programs), os.Mkdir(bin, 0o755))
	for _, library := range (LLVM{Root: dir}).files("usr/lib/*-linux-*/*.so.*", "lib/*-linux-*/*.so.*") {
		// An update of a library that the system has, such as libc, must not replace it.
		if !project.Exists(strings.TrimPrefix(library, dir)) {
			err = errors.Join(err, link(library, filepath.Join(libraries, filepath.Base(library))))
		}
	}
	for _, program := range (LLVM{Root: programs}).files("*") {
		wrapper := fmt.Sprintf("#!/bin/sh\nLD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec %s \"$@\"\n", shellescape.Quote(libraries), shellescape.Quote(program))
		err = errors.Join(err, os.WriteFile(filepath.Join(bin, filepath.Base(program)), []byte(wrapper), 0o755))
	}
	for _, driver := range []string{"clang.cfg", "clang++.cfg"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(programs, driver), []byte("-L<CFGDIR>/../lib -Xlinker -rpath=<CFGDIR>/../lib\n"), 0o644))
	}
	return err
}
