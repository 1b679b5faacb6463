// Package probe finds the dependences of chosen loops, while a program runs on its real input.
//
//	plan := probe.NewPlan(program, hotLoops)
//	rt, err := probe.Build(ctx, clang, dir)
//	// Build plan.Sources() with clang and rt's arguments, and run with plan.Env(out, plainTime).
//	found, err := plan.Read(ctx, out, sources)
//
// Each loop is watched for some windows of iterations, early and late; in between the program
// runs at nearly its own speed. The probe ends the program when every window is spent, and its
// results survive any other end, so the exit status means nothing.
//
// It does not see local scalars whose address is never taken, nor what compiled libraries do.
// OpenMP directives are ignored, so their loops are seen as serial ones.
package probe

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

//go:embed runtime
var sources embed.FS

// One byte switches the reports for 1 << shadowScale bytes of addresses. Clang computes that number in an int.
const shadowScale = 30

// Runtime is what a build with clang needs.
type Runtime struct {
	// Compile goes after the arguments of each compile, and Link after those of each link.
	Compile, Link []string
	// Drop holds the arguments that must be left out.
	Drop []string
}

// Build compiles the runtime into dir, which must be absolute. It is a shared library,
// so that a program and its own libraries have one probe, and so that it sees every free.
func Build(ctx context.Context, clang toolchain.Clang, dir string) (Runtime, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return Runtime{}, fault.Newf("the dependence probe works on Linux, on x86-64 and AArch64, and this is %s/%s", runtime.GOOS, runtime.GOARCH).
			Next("Call gather_data, which profiles with DiscoPoP.")
	}
	files, _ := fs.Sub(sources, "runtime") // The name is valid.
	dir = filepath.Join(dir, "probe-runtime")
	if err := os.RemoveAll(dir); err != nil {
		return Runtime{}, err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return Runtime{}, err
	}
	library, scale := filepath.Join(dir, "libprobe.so"), strconv.Itoa(shadowScale)
	cmd := exec.CommandContext(ctx, clang.Clang, "-std=gnu11", "-O2", "-w", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-omit-frame-pointer",
		"-fno-optimize-sibling-calls", "-fno-builtin-free", "-fno-builtin-realloc", "-DSHADOW_SCALE="+scale, filepath.Join(dir, "runtime.c"), "-o", library, "-ldl", "-lpthread")
	if out, err := cmd.CombinedOutput(); err != nil {
		return Runtime{}, fmt.Errorf("compiling the dependence probe with %s: %w: %.2000s", clang.Clang, err, out)
	}
	openMP := filepath.Dir(clang.Archer)
	return Runtime{
		Compile: slices.Concat(
			[]string{"-O1", "-gline-tables-only", "-gcolumn-info", "-gno-split-dwarf", "-fno-lto", "-fno-sanitize=all", "-U_FORTIFY_SOURCE", "-fno-openmp", compiler.SerialOpenMP},
			[]string{"-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"},
			each("-Xclang", "-include", filepath.Join(dir, "markers.h"), "-fsanitize=kernel-address", "-fsanitize-recover=kernel-address",
				"-fsanitize-coverage-type=1", "-fsanitize-coverage-indirect-calls", "-fsanitize-coverage-inline-bool-flag"),
			each("-mllvm", "-asan-mapping-scale="+scale, "-asan-force-dynamic-shadow", "-asan-kernel-mem-intrinsic-prefix",
				// Every access is tested, and no variable is padded.
				"-asan-opt=0", "-asan-use-stack-safety=0", "-asan-stack=0", "-asan-globals=0",
				// An access that is moved or merged loses its line.
				"-disable-licm-promotion", "-simplifycfg-sink-common=false", "-simplifycfg-hoist-common=false"),
		),
		Link: slices.Concat([]string{library, "-L" + openMP, "-lomp"}, each("-Xlinker", "-rpath", openMP)),
		Drop: []string{"-static", "-static-pie", "-s", "-Wl,-s", "-Wl,-S", "-Wl,--strip-all", "-Wl,--strip-debug"},
	}, nil
}

func each(flag string, values ...string) (args []string) {
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}

// Env returns the variables that make a run leave its results in dir, which must exist and be absolute.
// Plain is how long the program takes without the probe; watching adds about twice that.
func (p *Plan) Env(dir string, plain time.Duration) []string {
	const (
		accessesPerSecond = 30e6 // that a watcher gets through, with cache misses
		// A short program can be watched whole, and a long one repeats itself.
		shortest, longest = 300 * time.Millisecond, 10 * time.Second
	)
	total := int64(min(max(plain, shortest), longest).Seconds() * accessesPerSecond)
	share := total / int64(max(len(p.loops), 4))
	first, later, overtime := share/3, share/16, total*2/3
	return []string{
		"DISCOPOP_MCP_PROBE=" + dir, fmt.Sprintf("DISCOPOP_MCP_PROBE_PLAN=%d %d %d %d", len(p.loops), first, later, overtime),
		"OMP_NUM_THREADS=1",
	}
}
