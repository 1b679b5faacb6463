package gather

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// pendingRebuild is on disk from the first instrumented build until the plain one.
type pendingRebuild struct {
	Version int           `json:"format_version"`
	Config  string        `json:"config"`
	Timeout time.Duration `json:"timeout_ns"`
}

func pendingPath(p *project.Project) string { return p.Private("pending_rebuild.json") }

func backup(p *project.Project) inplace.Backup {
	return inplace.Backup{Root: p.Root, Dir: p.Private("build_backup"), DriverDir: script.DriverDir(p)}
}

// run runs one of a configuration's scripts in the user's tree, with an instrumenting compiler, and records it.
func (g *gathering) run(ctx context.Context, node runner.Node, flavor compiler.Flavor, config, path string) (*script.Outcome, error) {
	p := g.project
	mode, libs := project.Profiled, g.tools.ProfilerLibs
	if flavor == compiler.Hotspot {
		mode, libs = project.Hotspots, g.tools.HotspotLibs
	}
	settings, err := p.Settings(mode)
	if err != nil {
		return nil, err
	}
	out, err := g.host.Run(ctx, node, p, script.Job{
		Script: path, Root: p.Root, Settings: settings, Path: []string{g.tools.BinDir}, Timeout: g.StepTimeout,
		Driver: &compiler.Config{
			Flavor: flavor, CC: []string{g.tools.LLVM.Clang}, CXX: []string{g.tools.LLVM.ClangXX},
			Libs: libs, Root: p.Root, Profiler: p.Path(string(project.ProfilerStage)),
		},
	})
	if err != nil {
		return nil, err
	}
	return out, p.RecordRun(project.RunKey{Config: config, Script: filepath.Base(path), Mode: mode}, out.Run())
}

func (g *gathering) build(ctx context.Context, node runner.Node, flavor compiler.Flavor, name string) (*Step, error) {
	p := g.project
	progress.Reportf(ctx, "building %s with %s instrumentation", name, flavor)
	config, err := p.Config(name)
	if err != nil {
		return nil, err
	}
	if err := project.WriteJSON(pendingPath(p), pendingRebuild{1, g.Config, g.StepTimeout}); err != nil {
		return nil, err
	}
	if _, err := backup(p).Restore(); err != nil {
		return nil, err
	}
	if err := backup(p).Take(); err != nil {
		return nil, err
	}
	cc, cxx := compiler.Config{Flavor: flavor}.Names()
	if err := inplace.Outdate(p.Root, filepath.Join(script.DriverDir(p), cc), filepath.Join(script.DriverDir(p), cxx)); err != nil {
		return nil, err
	}
	before, err := p.Inputs(nil)
	if err != nil {
		return nil, err
	}
	out, err := g.run(ctx, node, flavor, name, config.Compile)
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	nextStep := "Fix the source, or call set_compile_script; then call gather_data again."
	if out.Code() == project.TimeoutCode {
		nextStep = "Raise timeout_seconds, or make the script build only the program to profile."
	}
	step := stepOf("the build script", out, nextStep)
	step.CompiledInPlace = true
	if unused, isUnused := fault.From(out.Compiles.CheckUsed()); isUnused && out.Succeeded() {
		step.fail(unused.Message, unused.NextStep)
	}
	return step, g.adoptGenerated(before, func(rel string) bool { return before[rel] == "" || !out.Compiles.Compiled(filepath.Join(p.Root, rel)) })
}

// adoptGenerated takes inputs that a build has written, such as a configuration
// header, for part of the project as it is, rather than for edits that make the results stale.
func (g *gathering) adoptGenerated(before project.Manifest, generated func(rel string) bool) error {
	after, err := g.project.Inputs(nil)
	if err != nil {
		return err
	}
	for _, rel := range before.Differences(after) {
		if !generated(rel) {
			continue
		}
		g.rewritten[rel], g.survey.Inputs[rel] = true, after[rel]
		if after[rel] == "" {
			delete(g.survey.Inputs, rel)
		}
	}
	return nil
}

func (g *gathering) execute(ctx context.Context, node runner.Node, flavor compiler.Flavor, name string, leftResults func() bool) (*Step, error) {
	progress.Reportf(ctx, "running %s with %s instrumentation", name, flavor)
	before, err := g.project.Inputs(nil)
	if err != nil {
		return nil, err
	}
	out, err := g.run(ctx, node, flavor, name, g.project.ScriptPath(name, project.ExecuteScript))
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	nextStep := "Fix the program or its configuration, then call gather_data again."
	if out.Stopped != "" {
		nextStep = "Call profile_program, which takes the real input. Or profile a smaller input: DiscoPoP needs 100 times the time and memory, and a few iterations of each loop are enough."
	}
	dropRuntimeMessage(out.Stdout)
	if out.Stopped == "" && 0 < out.ExitCode && out.ExitCode < 126 && leftResults() { // Higher codes are the shell's, and signals.
		nextStep += fmt.Sprintf(" If it exits with that code by design, end its command with: || [ $? = %d ]", out.ExitCode)
		if g.exitsByDesign(flavor, out) {
			g.warnf("The run of %s %s. It wrote nothing to stderr, so that is taken to be by design.", name, out.Problem())
			out.ExitCode = 0
		}
	}
	step := stepOf(project.ExecuteScript, out, nextStep)
	if out.Succeeded() && !leftResults() {
		step.fail("execute.sh left no profile: it did not run the program that the build script made, or that program did not end normally",
			"Make execute.sh run the built program, then call gather_data again.")
	}
	// A program's output may be named like a source. A change to an older file could be its owner's edit.
	return step, g.adoptGenerated(before, func(rel string) bool { return before[rel] == "" || g.rewritten[rel] })
}

func (g *gathering) restoreBuild(ctx context.Context) error {
	p := g.project
	if !project.Exists(pendingPath(p)) {
		return nil
	}
	before, err := p.Inputs(nil)
	if err != nil {
		return err
	}
	if g.Steps.BuildRestore, err = rebuildPlainly(ctx, g.host, p); err != nil {
		return err
	}
	if g.Steps.BuildRestore.Status != Success {
		g.warnf("The instrumented program was removed, but the plain rebuild did not succeed: build the project yourself before you run it.")
	}
	if err := g.adoptGenerated(before, func(rel string) bool { return before[rel] == "" || g.rewritten[rel] }); err != nil {
		return err
	}
	for _, stage := range []project.Stage{project.HotspotStage, project.ProfilerStage} {
		record := p.Record(stage)
		if record == nil || !record.Complete || slices.ContainsFunc(record.Inputs.Differences(g.survey.Inputs), func(rel string) bool { return !g.rewritten[rel] }) {
			continue
		}
		record.Inputs = g.survey.Inputs
		if err := errors.Join(p.Snapshot(project.ProfilerStage, record.Inputs, nil), p.SaveRecord(stage, *record)); err != nil {
			return err
		}
	}
	return nil
}

// rebuildPlainly undoes the instrumented builds. Only a failure to remove them is an error.
func rebuildPlainly(ctx context.Context, host script.Host, p *project.Project) (*Step, error) {
	progress.Reportf(ctx, "rebuilding without instrumentation")
	restoredCMake, err := backup(p).Restore()
	if err != nil {
		return nil, err
	}
	var pending pendingRebuild
	_ = project.ReadJSON(pendingPath(p), &pending) // A damaged one names no configuration, which is reported below.
	config, configErr := p.Config(pending.Config)
	mode, settings, settingsErr := p.PlainSettings()
	var step *Step
	switch {
	case restoredCMake: // The script could overwrite its compiler and build type.
		step = &Step{Status: Success, Message: "the earlier CMake build was put back as it was"}
	case configErr != nil:
		step = &Step{Status: Skipped, Reason: "compile_script_or_configuration_missing"}
	case settingsErr != nil:
		step = &Step{Status: Skipped, Reason: "no_plain_settings_file"}
	default:
		settings["CC"], settings["CXX"] = script.Compilers(settings)
		err := host.Runner.Use(ctx, runner.Shared, func(node runner.Node) error {
			out, err := host.Run(ctx, node, p, script.Job{Script: config.Compile, Root: p.Root, Settings: settings, Timeout: pending.Timeout})
			if err != nil {
				return err
			}
			defer out.Discard()
			step = stepOf("the build script", out, "")
			step.Settings = string(mode)
			return p.RecordRun(project.RunKey{Config: config.Name, Script: project.CompileScript, Mode: mode}, out.Run())
		})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			step = &Step{Status: Failed, Message: err.Error()}
		}
	}
	return step, project.RemoveAll(pendingPath(p))
}

// NeedsRepair reports traces of a call that was killed, or is still running.
func NeedsRepair(p *project.Project) bool {
	return project.Exists(pendingPath(p)) || project.Exists(backup(p).Dir) || project.Exists(p.Scratch()) || patch.Interrupted(p)
}

// Repair cleans up after a killed call. The caller holds the project's lock.
func Repair(ctx context.Context, host script.Host, p *project.Project) error {
	if err := errors.Join(patch.Recover(p), project.RemoveAll(p.Scratch())); err != nil {
		return err
	}
	if !project.Exists(pendingPath(p)) && !project.Exists(backup(p).Dir) {
		return nil
	}
	_, err := rebuildPlainly(ctx, host, p)
	return err
}
