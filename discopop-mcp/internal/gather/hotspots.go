package gather

import (
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

const (
	profiledConfigsFile = "hotspot_detection/profiled_configurations.json"
	hotspotRunsDir      = "hotspot_detection/private"
)

// detectHotspots only warns of a failed step: the rest of the pipeline does without hotspots.
func (g *gathering) detectHotspots(ctx context.Context) error {
	if len(g.HotspotConfigs) == 0 {
		return nil
	}
	if g.canSkip(project.HotspotStage, g.HotspotConfigs...) {
		g.Steps.HotspotInstrumentation, g.Steps.HotspotAnalysis = g.skipped(profile.HotspotsFile), g.skipped(profile.HotspotsFile)
		for _, name := range g.HotspotConfigs {
			step := g.skipped(profile.HotspotsFile)
			step.Config = name
			g.Steps.HotspotProfiling = append(g.Steps.HotspotProfiling, step)
		}
		return nil
	}
	record := project.Record{Configs: g.HotspotConfigs}
	var err error
	if record.Recipe, err = recipe(g.project, project.HotspotStage, record.Configs); err != nil {
		return err
	}
	if err := g.host.Runner.Use(ctx, runner.Exclusive, func(node runner.Node) error { return g.measureHotspots(ctx, node) }); err != nil {
		return err
	}
	for _, step := range slices.Concat([]*Step{g.Steps.HotspotInstrumentation}, g.Steps.HotspotProfiling, []*Step{g.Steps.HotspotAnalysis}) {
		if step.Status == Failed {
			g.warnf("There are no hotspot results: %s.", step.Message)
			return os.RemoveAll(g.project.Path(profile.HotspotsFile))
		}
	}
	record.Inputs = g.survey.Inputs
	return seal(g.project, project.HotspotStage, record)
}

func (g *gathering) measureHotspots(ctx context.Context, node runner.Node) error {
	p := g.project
	g.Steps.HotspotProfiling = nil
	if err := g.begin(project.HotspotStage); err != nil {
		return err
	}
	var builtWith string
	for i, name := range g.HotspotConfigs {
		config, err := p.Config(name)
		if err != nil {
			return err
		}
		// Many programs fix their size when they are compiled. The analyzer merges the builds' regions.
		if config.Compile != builtWith {
			if g.Steps.HotspotInstrumentation, err = g.build(ctx, node, compiler.Hotspot, name); err != nil {
				return err
			}
			builtWith = config.Compile
		}
		if g.Steps.HotspotInstrumentation.Status == Failed {
			g.abandonHotspots(g.HotspotConfigs[i:], "hotspot_instrumentation_failed")
			return nil
		}
		before := g.hotspotRuns()
		step, err := g.execute(ctx, node, compiler.Hotspot, name, func() bool { return g.hotspotRuns() > before })
		if err != nil {
			return err
		}
		step.Config, g.Steps.HotspotProfiling = name, append(g.Steps.HotspotProfiling, step)
		if step.Status == Failed {
			g.abandonHotspots(g.HotspotConfigs[i+1:], "hotspot_profiling_failed")
			return nil
		}
		step.RunsAccumulated = g.hotspotRuns()
	}
	progress.Reportf(ctx, "classifying hotspots")
	out, err := g.host.Run(ctx, node, p, script.Job{
		Args: []string{g.tools.Command("discopop_hotspot_analyzer")}, Root: p.Root, Dir: p.Dir, Timeout: g.StepTimeout,
	})
	if err != nil {
		return err
	}
	defer out.Discard()
	g.Steps.HotspotAnalysis = stepOf("the hotspot analyzer", out, "")
	if _, err := profile.LoadHotspots(p.Dir); out.Succeeded() && err != nil {
		g.Steps.HotspotAnalysis.fail("the hotspot analyzer wrote no results", "")
	}
	return project.WriteJSON(p.Path(profiledConfigsFile), g.HotspotConfigs)
}

func (g *gathering) abandonHotspots(configs []string, reason string) {
	for _, name := range configs {
		g.Steps.HotspotProfiling = append(g.Steps.HotspotProfiling, &Step{Config: name, Status: NotRun, Reason: reason})
	}
	g.Steps.HotspotAnalysis = &Step{Status: NotRun, Reason: reason}
}

func (g *gathering) hotspotRuns() int {
	runs, _ := fs.Glob(os.DirFS(g.project.Path(hotspotRunsDir)), "hotspot_result_*.txt") // The pattern is well formed.
	return len(runs)
}
