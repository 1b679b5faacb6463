package gather

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/loops"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/scaling"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/regions"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// measureScaling times the parallel regions of a program whose samples show some. It returns the places whose syntax that needs.
func (r *profiling) measureScaling(ctx context.Context, made *builder.Build, samples *sample.Profile) ([]evidence.Place, error) {
	// A serial program that is linked with the runtime can get a stray sample while that loads.
	const strayShare = 0.05
	if share := samples.Share(regions.IsOpenMP); share == 0 || share < strayShare && !made.Programs.StartThreads() {
		return nil, nil
	}
	threads, _ := strconv.Atoi(cmp.Or(r.settings["OMP_NUM_THREADS"], os.Getenv("OMP_NUM_THREADS")))
	m, err := r.timeRegions(ctx, made, cmp.Or(max(threads, 0), r.node.Cores()))
	if err != nil {
		return nil, err
	} else if m == nil {
		r.warnf("The program's scaling was not measured: no parallel region ended within run_seconds, or the program did not start on LLVM's OpenMP runtime, as one that is linked statically cannot.")
		return nil, nil
	}
	for _, region := range m.Many.Regions {
		if rel, own := r.project.Rel(region.File); own && !enablesOpenMP(made.Log, filepath.Join(r.copy.Root, rel), r.settings) {
			m.WithoutOpenMP = append(m.WithoutOpenMP, region.File)
		}
	}
	return scaling.Places(m), summary.KeepRegions(r.project, &r.record, m)
}

func (r *profiling) timeRegions(ctx context.Context, made *builder.Build, threads int) (*regions.Measurements, error) {
	dir := r.project.Scratch("regions")
	tool, err := regions.Build(ctx, r.clang.Clang, r.clang.OpenMPRuntime(), dir)
	if err != nil {
		return nil, err
	}
	return tool.Measure(ctx, regions.Plan{
		Threads: threads, Cores: r.node.Cores(), Limit: r.RunLimit, Dir: dir, Sources: r.sources(),
		Libraries: r.copy.Redirect(cmp.Or(r.settings["LD_LIBRARY_PATH"], os.Getenv("LD_LIBRARY_PATH"))),
		Run: func(threads int, env []string, limit time.Duration) (proc.Result, error) {
			out, err := r.copy.Run(ctx, r.node, made, script.Job{Script: r.config.Execute, Env: env, Timeout: limit, Threads: threads})
			if err != nil {
				return proc.Result{}, err
			}
			defer out.Discard()
			return out.Result.Result, nil
		},
	})
}

// enablesOpenMP reports whether the build itself asks for OpenMP in a file, or for a header in any. The stand-in adds it anyway.
func enablesOpenMP(log compiler.Log, file string, settings project.Settings) bool {
	isFlag := func(arg string) bool {
		return arg == "-fopenmp" || strings.HasPrefix(arg, "-fopenmp=") || strings.HasPrefix(arg, "@")
	}
	return slices.ContainsFunc(strings.Fields(settings["CC"]+" "+settings["CXX"]), isFlag) || slices.ContainsFunc(log, func(call compiler.Call) bool {
		return (slices.Contains(call.Sources, file) || !log.Compiled(file) && len(call.Sources) > 0) && slices.ContainsFunc(call.Args, isFlag)
	})
}

// AccountFor says what limits a version of the project, which differs from the tree in files, on a number of threads.
// Its places are those of that version. It is nil if no parallel region ran. The caller holds the project's lock.
func AccountFor(ctx context.Context, host script.Host, p *project.Project, request ProfileRequest, files project.Contents, threads int) (out *scaling.Accounting, err error) {
	r := &profiling{ProfileRequest: request, host: host, project: p}
	if err := r.prepare(); err != nil {
		return nil, err
	}
	err = host.Runner.Use(ctx, runner.Exclusive, func(node runner.Node) (err error) {
		r.node = node
		if r.copy, err = builder.New(ctx, host, p, r.settings, p.Scratch("profile")); err != nil {
			return err
		}
		out, err = r.accountFor(ctx, files, threads)
		return err
	})
	return out, err
}

func (r *profiling) accountFor(ctx context.Context, files project.Contents, threads int) (*scaling.Accounting, error) {
	config, err := r.samplingCompiler(ctx)
	if err != nil {
		return nil, err
	}
	made, err := r.copy.Build(ctx, r.node, builder.Request{Files: files, Script: r.config.Compile, Compiler: config})
	if err != nil {
		return nil, err
	}
	m, err := r.timeRegions(ctx, made, threads)
	if err != nil || m == nil {
		return nil, err
	}
	if err := r.copy.Restore(made); err != nil {
		return nil, err
	}
	dump, err := r.dumpSyntax(ctx, made, scaling.Places(m))
	if err != nil {
		return nil, err
	}
	program, err := syntax.Decode(dump, r.project.Root, r.builtSource)
	if err != nil {
		return nil, err
	}
	accounting, _ := scaling.Account(m, loops.Analyze(program, &evidence.Evidence{}))
	return &accounting, nil
}
