package gather

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/probe"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// The probed run may take this many plain runs, and a little more for a short program's start. A run that
// was cut off has no end to reach, so it only gets as far again: between windows it is about three times slower.
const (
	probeRuns  = 7
	cutOffRuns = 4
	probeSlack = 3 * time.Second
)

// probe watches the hot loops for dependences. If it cannot, their verdicts rest on the syntax, and say so.
func (r *profiling) probe(ctx context.Context) error {
	hot := r.run.Evidence.Loops
	if len(hot) == 0 {
		return nil
	}
	progress.Reportf(ctx, "building the program with a probe for %d hot loops", len(hot))
	program, err := suggestion.SampledProgram(r.project, &r.record)
	if err != nil {
		return err
	}
	var places []evidence.Place
	for _, loop := range hot {
		places = append(places, loop.Place)
	}
	plan := probe.NewPlan(program, places)
	made, err := r.buildProbed(ctx, plan)
	if failed, ok := errors.AsType[*builder.Error](err); ok {
		r.warnf("The loops were not probed, so their verdicts come from the source alone: with clang, %s.", failed)
		return nil
	} else if err != nil {
		return err
	}
	progress.Reportf(ctx, "probing %d hot loops for dependences", len(hot))
	found, err := r.runProbed(ctx, plan, made)
	if err != nil {
		return err
	}
	for i := range found.Loops {
		found.Loops[i].Share = hot[slices.Index(places, found.Loops[i].Place)].Share
	}
	r.run.Evidence = *found
	return r.readCallees(ctx, program, plan, made)
}

func (r *profiling) buildProbed(ctx context.Context, plan *probe.Plan) (*builder.Build, error) {
	runtime, err := probe.Build(ctx, r.clang, r.project.Scratch("probe"))
	if err != nil {
		return nil, err
	}
	config, files := builder.Clang(r.clang.LLVM, r.settings), r.survey.Patches.Bare()
	config.Compile, config.Link, config.Drop = runtime.Compile, runtime.Link, append(config.Drop, runtime.Drop...)
	for path, marked := range plan.Sources() {
		rel, _ := r.project.Rel(path)
		files[rel] = marked
	}
	return r.copy.Build(ctx, r.node, builder.Request{Files: files, Script: r.config.Compile, Compiler: config})
}

func (r *profiling) runProbed(ctx context.Context, plan *probe.Plan, made *builder.Build) (*evidence.Evidence, error) {
	dir := r.project.Scratch("probed")
	plain, wall := time.Duration(r.run.Seconds*float64(time.Second)), time.Duration(r.run.WallSeconds*float64(time.Second))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	limit := probeRuns*wall + probeSlack
	if r.run.Stopped {
		limit = cutOffRuns*wall + probeSlack
	}
	out, err := r.copy.Run(ctx, r.node, made, script.Job{Script: r.config.Execute, Env: plan.Env(dir, plain), Timeout: limit})
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	found, err := plan.Read(ctx, dir, r.sources())
	if err == nil && !out.OK() && slices.ContainsFunc(found.Loops, func(l evidence.Loop) bool { return l.Entries == 0 }) {
		r.warnf("The probed run %s before it reached every hot loop. Those that it missed are judged from the source alone.", out.Problem())
	}
	return found, err
}

// readCallees adds the functions that the loops reached through pointers, which the syntax could not foresee.
func (r *profiling) readCallees(ctx context.Context, program *syntax.Program, plan *probe.Plan, made *builder.Build) error {
	var want []evidence.Place
	for _, call := range r.run.Evidence.Calls {
		if _, own := r.project.Rel(call.Callee.File); own {
			want = append(want, call.Callee)
		}
	}
	if !slices.ContainsFunc(want, func(callee evidence.Place) bool { return len(program.FunctionsAt(callee)) == 0 }) {
		return nil
	}
	for _, f := range r.run.Functions {
		want = append(want, evidence.Place{File: f.File, Line: f.Line})
	}
	for _, loop := range r.run.Evidence.Loops {
		want = append(want, loop.Place)
	}
	for path := range plan.Sources() {
		rel, _ := r.project.Rel(path)
		if err := r.copy.Write(rel, program.File(path).Text); err != nil {
			return err
		}
	}
	_, err := r.readSyntax(ctx, made, want)
	return err
}
