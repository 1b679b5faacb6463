// Package sample finds where a program spends its time. It needs no privileges
// and no profiler: a small runtime is linked into the program.
//
//	rt, err := sample.Build(ctx, []string{"cc"}, dir)
//	// Build with rt's arguments, and run with sample.Env(out).
//	profile, err := sample.Read(ctx, out, sources)
//
// Time is CPU time, plus the time in which the whole program was blocked, so
// other work on the machine does not distort it. Runs into one directory add up,
// and one that is killed keeps its samples.
package sample

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Enough is the number of samples that puts a share within about five points.
// The kernel's tick gives between 100 and 1,000 for each second of CPU time.
const Enough = 200

//go:embed runtime
var sources embed.FS

// Runtime is what a build needs. It is the same for gcc and clang, and leaves the optimization level alone.
type Runtime struct {
	// Compile goes after the arguments of each compile, and Link after those of each link.
	Compile, Link []string
	// Drop holds the arguments that must be left out, because they remove the line tables.
	Drop []string
	// Path goes in front of the build's PATH. Its strip does nothing.
	Path string
}

// Build compiles the runtime into dir, with the project's C compiler.
func Build(ctx context.Context, cc []string, dir string) (Runtime, error) {
	object, bin := filepath.Join(dir, "sampler.o"), filepath.Join(dir, "bin")
	if err := CompileTool(ctx, cc, dir, "-c", filepath.Join(dir, "sampler.c"), "-o", object); err != nil {
		return Runtime{}, err
	}
	err := errors.Join(os.MkdirAll(bin, 0o755), os.WriteFile(filepath.Join(bin, "strip"), []byte("#!/bin/sh\n"), 0o755))
	return Runtime{
		// Line tables alone would lose the names of inlined templates, and where functions begin.
		Compile: []string{"-g", "-gno-split-dwarf", "-fasynchronous-unwind-tables"},
		// A library that was unloaded would take the signal handler with it.
		Link: []string{object, "-Wl,--eh-frame-hdr,-z,nodelete,--wrap=sigprocmask,--wrap=pthread_sigmask", "-lpthread"},
		Drop: []string{"-s", "-Wl,-s", "-Wl,-S", "-Wl,--strip-all", "-Wl,--strip-debug"},
		Path: bin,
	}, err
}

// CompileTool runs the compiler on C code in dir that shares the sampler's file, by including "table.h".
func CompileTool(ctx context.Context, cc []string, dir string, args ...string) error {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return fault.Newf("sampling works on Linux, on x86-64 and AArch64, and this is %s/%s", runtime.GOOS, runtime.GOARCH).
			Next("Call gather_data, which profiles with DiscoPoP.")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	files, _ := fs.Glob(sources, "runtime/*") // The pattern is well formed.
	for _, name := range files {
		content, _ := sources.ReadFile(name) // It was just listed.
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(name)), content, 0o644); err != nil {
			return err
		}
	}
	// The watcher thread has no thread-local storage, which the stack protector and lazy binding read.
	flags := []string{"-std=gnu11", "-O2", "-w", "-fPIC", "-fno-lto", "-fno-sanitize=all", "-fno-stack-protector", "-fno-plt", "-fno-builtin", "-fno-strict-aliasing"}
	if out, err := exec.CommandContext(ctx, cc[0], slices.Concat(cc[1:], flags, args)...).CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the sampler with %s: %w: %.2000s", cc[0], err, out)
	}
	return nil
}

// Env returns the variables that make a run leave its samples in dir, which must exist and be absolute.
// Without them the program runs as if it had no sampler.
func Env(dir string) []string { return []string{"DISCOPOP_MCP_SAMPLES=" + dir} }
