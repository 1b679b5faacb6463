package gather

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/sample"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const (
	// A short program is run again until it has used this much CPU time, which gives about 200 samples.
	enoughTime = 800 * time.Millisecond
	maxRuns    = 20
	// A program that exits with an error before it has used this much did not get to its work.
	leastWork = 50 * time.Millisecond
)

// sample finds where the optimized program spends its time, and reads the syntax of those places.
func (r *profiling) sample(ctx context.Context) error {
	progress.Reportf(ctx, "building the program with a sampler")
	config, err := r.samplingCompiler(ctx)
	if err != nil {
		return err
	}
	made, err := r.copy.Build(ctx, r.node, builder.Request{
		Files: r.survey.Patches.Bare(), Script: r.config.Compile, Compiler: config,
		Observe: func(out *script.Outcome) error { return r.recordRun(project.CompileScript, out) },
	})
	if err == nil && len(made.Log.Refused()) > 0 && r.mayTurnToGCC() {
		err = &builder.Error{Problem: "has unknown flags: " + strings.Join(made.Log.Refused(), " ")}
	}
	if failed, ok := errors.AsType[*builder.Error](err); ok {
		return fault.Newf("%s", failed).Because(failed).Next("Fix the source or the build command, and call again. get_execution_results with include_output shows more.")
	} else if err != nil {
		return err
	}
	progress.Reportf(ctx, "sampling the program")
	dir := r.project.Scratch("samples")
	runs, err := r.runSampled(ctx, made, dir)
	if err != nil {
		return err
	}
	samples, err := sample.Read(ctx, dir, r.sources())
	if err != nil {
		return err
	}
	summarize(&r.run, samples)
	if r.run.Seconds = r.run.WallSeconds; samples.Total > 0 {
		r.run.Seconds = min(r.run.WallSeconds, samples.Total.Seconds()/float64(runs))
	}
	if samples.Samples < sample.Enough/4 && 2*samples.Waiting <= samples.Total {
		r.warnf("The run is so short that it gave only %d samples, so the shares are rough. Use an input that runs for a second or more.", samples.Samples)
	}
	if err := r.savePprof(samples); err != nil {
		return err
	}
	inRegions, err := r.measureScaling(ctx, made, samples)
	if err != nil {
		return err
	}
	if err := r.copy.Restore(made); err != nil {
		return err
	}
	program, err := r.readSyntax(ctx, made, append(hotPlaces(samples), inRegions...))
	if err == nil {
		r.run.Evidence.Loops = hotLoops(program, samples)
	}
	return err
}

func (r *profiling) samplingCompiler(ctx context.Context) (compiler.Config, error) {
	config := builder.UsersCompiler(r.settings)
	sampler, err := sample.Build(ctx, config.CC, r.project.Scratch("sampler"))
	config.Compile, config.Link, config.Drop = sampler.Compile, sampler.Link, sampler.Drop
	return config, err
}

func (r *profiling) sources() sample.Sources {
	return sample.Sources{Symbolizer: r.clang.Symbolizer, Copy: r.copy.Root, Root: r.project.Root}
}

func (r *profiling) runSampled(ctx context.Context, made *builder.Build, dir string) (runs int, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return 0, err
	}
	var used time.Duration
	for ; runs < maxRuns && used < enoughTime; runs++ {
		// With one thread, every stack reaches main.
		out, err := r.copy.Run(ctx, r.node, made, script.Job{Script: r.config.Execute, Env: sample.Env(dir), Timeout: r.RunLimit, Threads: 1})
		if err != nil {
			return 0, err
		}
		if runs == 0 {
			err = errors.Join(r.recordRun(project.ExecuteScript, out), r.noteEnding(out))
		}
		out.Discard()
		if err != nil || out.Stopped != "" {
			return runs + 1, err
		}
		used += max(out.CPU, out.Wall/4) // One that mostly waits gains little from more runs.
	}
	return runs, nil
}

// noteEnding tells a run that failed from one that was only cut off, or that exits non-zero by design.
func (r *profiling) noteEnding(out *script.Outcome) error {
	const shellFailure = 126 // From here on, an exit code means "cannot execute", "not found" or a signal.
	r.run.WallSeconds, r.run.Cores = out.Wall.Seconds(), r.node.Cores()
	switch {
	case out.OK():
	case out.Stopped == proc.StopTimeout:
		r.run.Stopped = true
		r.warnf("Only the first %s of the run were profiled. Raise run_seconds if its later part matters, and tune on a shorter input.", r.RunLimit)
	case out.Stopped != "" || out.ExitCode >= shellFailure || out.CPU < leastWork:
		return fault.Newf("the run %s", out.Problem()).Next("Fix the program or the run command, and call again. get_execution_results with include_output shows more.")
	default:
		r.warnf("The run %s. If it does so by design, nothing is lost: trials expect the same code.", out.Problem())
	}
	return nil
}

func (r *profiling) recordRun(name string, out *script.Outcome) error {
	return r.project.RecordRun(project.RunKey{Config: r.Config, Script: name, Mode: r.mode}, out.Run())
}

func (r *profiling) savePprof(samples *sample.Profile) error {
	path := r.project.Scratch(filepath.Base(summary.PprofFile))
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err := errors.Join(samples.WritePprof(file), file.Close(), os.MkdirAll(r.project.Path(string(project.SampleStage)), 0o755)); err != nil {
		return fmt.Errorf("saving the samples: %w", err)
	}
	return os.Rename(path, r.project.Path(summary.PprofFile))
}

// readSyntax keeps the trees of the functions at some places and of their callees, with the text that they were made from.
func (r *profiling) readSyntax(ctx context.Context, made *builder.Build, want []evidence.Place) (*syntax.Program, error) {
	progress.Reportf(ctx, "reading the hot functions")
	p := r.project
	dump, err := r.dumpSyntax(ctx, made, want)
	if err != nil {
		return nil, err
	}
	program, err := syntax.Decode(dump, p.Root, r.builtSource)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, file := range program.Files {
		paths = append(paths, file.Path)
		if rel, _ := p.Rel(file.Path); project.Hash(file.Text) != r.record.Inputs[rel] {
			if r.record.Outputs[rel], err = p.Keep(project.SampleStage, file.Text); err != nil {
				return nil, err
			}
		}
	}
	if r.record.Files, err = p.NumberFiles(paths...); err != nil {
		return nil, err
	}
	return program, summary.KeepSyntax(p, &r.record, dump)
}

func (r *profiling) dumpSyntax(ctx context.Context, made *builder.Build, want []evidence.Place) ([]byte, error) {
	p := r.project
	request := syntax.Request{Clang: r.clang.Clang, Root: r.copy.Root, Home: p.Root, Cache: p.Private("syntax_cache"), Want: want}
	if len(want) > 0 { // No place at all would ask for the whole program.
		request.Build = made.Log
	}
	return syntax.Dump(ctx, request)
}

func (r *profiling) builtSource(rel string) ([]byte, error) {
	return os.ReadFile(filepath.Join(r.copy.Root, rel))
}
