package gather

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/evidence/summary"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// unprobed holds the record of samples whose loops are not probed yet. A call that was stopped goes on from it.
const unprobed = project.SampleStage + "/unprobed"

// ProfileRequest says what profile_program profiles.
type ProfileRequest struct {
	Config string
	// RunLimit cuts off a long run, and Timeout bounds the whole call.
	RunLimit, Timeout time.Duration
	Force             bool
}

type profiling struct {
	ProfileRequest
	host     script.Host
	project  *project.Project
	survey   *Survey
	config   project.Config
	mode     project.Mode
	settings project.Settings
	clang    toolchain.Clang

	node   runner.Node
	copy   *builder.Copy
	record project.Record
	run    summary.Run
}

// Profile samples a program on its real input, probes its hot loops, and writes the suggestions for them.
// It works in a copy, on the sources without the applied suggestions, and earlier results stay until
// it has new ones. The caller holds the project's lock.
func Profile(ctx context.Context, host script.Host, p *project.Project, request ProfileRequest) error {
	r := &profiling{ProfileRequest: request, host: host, project: p}
	if err := r.prepare(); err != nil {
		return err
	}
	if _, current := r.reusable(project.SampleStage); !current {
		ctx, cancel := runner.WithTimeLimit(ctx, r.Timeout)
		defer cancel()
		// One node for all: a build with -march=native may not run on another.
		err := host.Runner.Use(ctx, runner.Exclusive, func(node runner.Node) error { return r.collect(ctx, node) })
		if err != nil && errors.Is(context.Cause(ctx), runner.ErrTimeLimit) {
			return fault.Newf("the call timed out after %s", r.Timeout).Next("Call again with a higher timeout_seconds.")
		} else if err != nil {
			return err
		}
	} else if suggestion.FromSamples(p) {
		return nil
	}
	progress.Reportf(ctx, "analyzing the hot loops")
	return renewSuggestions(p, r.survey)
}

func (r *profiling) prepare() (err error) {
	p := r.project
	if r.config, err = p.Config(r.Config); err != nil {
		return err
	}
	if r.mode, r.settings, err = p.PlainSettings(); err != nil {
		return err
	}
	if r.clang, err = toolchain.FindClang(); err != nil {
		return err
	}
	if r.survey, err = Look(p); err != nil {
		return err
	}
	if err := errors.Join(r.survey.Patches.CheckRemovable(), p.MendRuns(), mendRecords(p, r.survey)); err != nil {
		return err
	}
	r.record = project.Record{Complete: true, Configs: []string{r.Config}, Inputs: r.survey.Inputs, Outputs: project.Manifest{}}
	r.record.Recipe, err = recipe(p, project.SampleStage, r.record.Configs)
	return err
}

// reusable returns a stage's run if it is whole, and is what this request would measure again.
func (r *profiling) reusable(stage project.Stage) (summary.Run, bool) {
	record := r.project.Record(stage)
	run, err := summary.Load(r.project, record)
	if r.Force || err != nil || !maps.Equal(record.Inputs, r.record.Inputs) || !maps.Equal(record.Recipe, r.record.Recipe) {
		return run, false
	}
	hashes := slices.AppendSeq(slices.Collect(maps.Values(record.Inputs)), maps.Values(record.Outputs))
	damaged := slices.ContainsFunc(hashes, func(hash string) bool {
		_, err := r.project.ProfiledInput("", hash)
		return err != nil
	})
	return run, !damaged && (!run.Stopped || r.RunLimit.Seconds() <= run.WallSeconds)
}

func (r *profiling) collect(ctx context.Context, node runner.Node) (err error) {
	p := r.project
	r.node = node
	if r.copy, err = builder.New(ctx, r.host, p, r.settings, p.Scratch("profile")); err != nil {
		return err
	}
	if run, ok := r.reusable(unprobed); ok {
		r.run, r.record = run, *p.Record(unprobed)
	} else {
		if err := p.Snapshot(project.SampleStage, r.record.Inputs, r.survey.Patches.Bare()); err != nil {
			return err
		}
		if err := r.sampleWithEitherCompiler(ctx); err != nil {
			return err
		}
		if err := r.save(unprobed); err != nil {
			return err
		}
	}
	if err := r.probe(ctx); err != nil {
		return err
	}
	return errors.Join(r.save(project.SampleStage), project.RemoveAll(p.Path(string(unprobed))))
}

func (r *profiling) mayTurnToGCC() bool {
	_, err := exec.LookPath("gcc")
	return err == nil && r.settings["CC"] == "clang" && r.settings["CXX"] == "clang++"
}

// sampleWithEitherCompiler makes gcc the project's compiler if clang, which is only our default, cannot build it and gcc can.
func (r *profiling) sampleWithEitherCompiler(ctx context.Context) error {
	first := r.sample(ctx)
	failed, unbuilt := errors.AsType[*builder.Error](first)
	if !unbuilt || !r.mayTurnToGCC() {
		return first
	}
	r.settings["CC"], r.settings["CXX"] = "gcc", "g++"
	err := r.sample(ctx)
	if _, unbuilt := errors.AsType[*builder.Error](err); unbuilt {
		return first
	} else if err != nil {
		return err
	}
	r.warnf("The project's compilers are now gcc and g++, since with clang %s.", failed)
	if err := r.project.SetUp(r.Config, project.Commands{CC: "gcc", CXX: "g++"}); err != nil {
		return err
	}
	r.record.Recipe, err = recipe(r.project, project.SampleStage, r.record.Configs)
	return err
}

func (r *profiling) save(stage project.Stage) error {
	if err := summary.Keep(r.project, &r.record, r.run); err != nil {
		return err
	}
	return r.project.SaveRecord(stage, r.record)
}

func (r *profiling) warnf(format string, args ...any) {
	r.run.Warnings = append(r.run.Warnings, fmt.Sprintf(format, args...))
}

// renewSuggestions writes ours, with those of DiscoPoP's explorer if it has seen the same sources.
func renewSuggestions(p *project.Project, survey *Survey) error {
	analysis, err := suggestion.Analyze(p)
	if err != nil {
		return err
	}
	var patterns []profile.Pattern
	explored := p.Record(project.ExplorerStage)
	agrees := explored != nil && suggestion.AgreesWithSamples(p, project.ProfilerStage) && survey.Standing(project.ExplorerStage).Current()
	if agrees {
		patterns, _ = profile.LoadPatterns(p.Dir) // An explorer that failed left none.
	}
	if err := suggestion.Generate(p, survey.Patches, patterns, analysis); err != nil {
		return err
	}
	if agrees {
		if err := seal(p, project.ExplorerStage, *explored, patch.StoreDir); err != nil {
			return err
		}
	}
	return p.Prune(project.SampleStage, *p.Record(project.SampleStage))
}
