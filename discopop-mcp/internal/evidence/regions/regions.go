// Package regions measures the parallel regions of an OpenMP program at several
// thread counts: how long its threads work, where they wait, and what they run.
//
// The program is one that was built with the sampler. It runs on LLVM's OpenMP
// runtime, which stands in for gcc's, and reports to a tool of ours.
package regions

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
)

// A Run is the program at one thread count.
type Run struct {
	// Threads is the most that the program had at once, and Cores what its affinity mask allowed.
	Threads, Cores int
	// Wall ends with the last whole region if the run was Cut at its time limit.
	Wall time.Duration
	Cut  bool
	// Queued is the time for which its threads had no core.
	Queued time.Duration
	// Regions are the outermost ones, by place.
	Regions []*Region
	// Serial holds the samples outside them.
	Serial []sample.Stack
}

// A Region sums up the entries of one parallel directive. Times other than Wall are sums over threads.
type Region struct {
	// Place is a line of the directive or its statement, or failing that one just before. It has no File in a library.
	evidence.Place
	Module string
	// Starts counts an entry once for each thread.
	Entries, Starts int64
	// TeamTime is Wall times the size of the team. What Work and Waits leave of it is spent starting and ending.
	Wall, TeamTime time.Duration
	// Work includes waiting for locks.
	Work time.Duration
	// StartDelay passes between the directive and each thread's first instruction.
	StartDelay time.Duration
	Waits      []Wait
	// Stacks are the samples of Work.
	Stacks []sample.Stack
}

// A Wait is a barrier within a region, written or implied, or a wait for tasks.
type Wait struct {
	evidence.Place
	ForTasks bool
	Count    int64
	Time     time.Duration
	// Before holds the samples of the work since the previous barrier.
	Before []sample.Stack
}

// IsOpenMP reports whether a frame is the OpenMP runtime's.
func IsOpenMP(f sample.Frame) bool {
	return strings.HasPrefix(f.Module, "libomp") || strings.HasPrefix(f.Module, "libgomp") || strings.HasPrefix(f.Function, "GOMP_")
}

// Region returns the one that is like another run's, or an empty one.
func (r *Run) Region(like *Region) *Region {
	if r != nil {
		for _, region := range r.Regions {
			if region.Place == like.Place && region.Module == like.Module {
				return region
			}
		}
	}
	return &Region{}
}

// grouped returns the run with its regions moved, and those at one place added up.
// Inlining, unrolling and templates give one directive several sites.
func (r *Run) grouped(move func(evidence.Place) evidence.Place) *Run {
	if r == nil {
		return nil
	}
	out := *r
	out.Regions = nil
	for _, part := range r.Regions {
		like := &Region{Place: move(part.Place), Module: part.Module}
		sum := out.Region(like)
		if sum.Entries == 0 {
			sum, out.Regions = like, append(out.Regions, like)
		}
		sum.Entries, sum.Wall, sum.TeamTime = sum.Entries+part.Entries, sum.Wall+part.Wall, sum.TeamTime+part.TeamTime
		sum.Starts, sum.Work, sum.StartDelay = sum.Starts+part.Starts, sum.Work+part.Work, sum.StartDelay+part.StartDelay
		sum.Stacks, sum.Waits = append(sum.Stacks, part.Stacks...), append(sum.Waits, part.Waits...)
	}
	slices.SortFunc(out.Regions, func(a, b *Region) int { return a.Compare(b.Place) })
	return &out
}

// Grouped returns the measurements with one region for each directive, which only the source can tell.
func (m Measurements) Grouped(directive func(evidence.Place) evidence.Place) *Measurements {
	m.Many, m.One, m.UnderTraffic = m.Many.grouped(directive), m.One.grouped(directive), m.UnderTraffic.grouped(directive)
	return &m
}

// InRegions is the part of Wall that was spent in parallel regions.
func (r *Run) InRegions() (sum time.Duration) {
	for _, region := range r.Regions {
		sum += region.Wall
	}
	return sum
}

//go:embed tool/regions.c
var source []byte

// A Tool is the library that the OpenMP runtime loads.
type Tool struct{ dir string }

// Build compiles the tool into dir. The path openMP is that of clang's libomp.so.
func Build(ctx context.Context, clang, openMP, dir string) (Tool, error) {
	file, standIn := filepath.Join(dir, "regions.c"), filepath.Join(dir, "libgomp.so.1")
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(file, source, 0o644), os.RemoveAll(standIn), os.Symlink(openMP, standIn)); err != nil {
		return Tool{}, err
	}
	// The threads that make memory traffic outlive the runtime, which unloads its tool.
	return Tool{dir}, sample.CompileTool(ctx, []string{clang}, dir, "-shared", file, "-o", filepath.Join(dir, "regions.so"), "-Wl,-z,nodelete", "-ldl", "-lpthread")
}

// env makes a run report to dir. The program's own LD_LIBRARY_PATH is libraries.
func (t Tool) env(dir, libraries string) []string {
	if libraries != "" {
		libraries = ":" + libraries
	}
	return append(sample.Env(dir),
		"OMP_TOOL=enabled", "OMP_TOOL_LIBRARIES="+filepath.Join(t.dir, "regions.so"), "KMP_WARNINGS=false", "LD_LIBRARY_PATH="+t.dir+libraries)
}
