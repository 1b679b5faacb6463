package gather

import (
	"context"
	"errors"
	"os"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
)

func (g *gathering) profile(ctx context.Context) error {
	p := g.project
	if g.canSkip(project.ProfilerStage, g.Config) {
		g.Steps.Instrumentation, g.Steps.Profiling = g.skipped(profile.NodesFile), g.skipped(profile.DynamicFile)
		return nil
	}
	record := project.Record{Configs: []string{g.Config}}
	var err error
	if record.Recipe, err = recipe(p, project.ProfilerStage, record.Configs); err != nil {
		return err
	}
	// One node for both: a build with -march=native may not run on another.
	err = g.host.Runner.Use(ctx, runner.Exclusive, func(node runner.Node) (err error) {
		if err := g.begin(project.ProfilerStage); err != nil {
			return err
		}
		if g.Steps.Instrumentation, err = g.build(ctx, node, compiler.Profile, g.Config); err != nil {
			return err
		}
		if g.Steps.Instrumentation.Status == Success && !project.Exists(p.Path(profile.NodesFile)) {
			g.Steps.Instrumentation.fail("the build compiled no function that lies under project_path", "Make project_path the directory that holds the sources, main included.")
		}
		if err := g.Steps.Instrumentation.failure("instrumentation"); err != nil {
			return err
		}
		// A tool that the build compiled and ran has left a profile of its own.
		if err := errors.Join(p.Snapshot(project.ProfilerStage, g.survey.Inputs, nil), os.RemoveAll(p.Path(profile.DynamicFile))); err != nil {
			return err
		}
		g.Steps.Profiling, err = g.execute(ctx, node, compiler.Profile, g.Config, func() bool {
			info, err := os.Stat(p.Path(profile.DynamicFile))
			return err == nil && info.Size() > 0
		})
		if err != nil {
			return err
		}
		return g.Steps.Profiling.failure("profiling")
	})
	if err == nil {
		err = profile.MendFunctionIDs(p.Dir)
	}
	if err == nil {
		record.Files, err = p.NumberFiles()
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(p.Path(profile.DynamicFile)))
	}
	record.Inputs = g.survey.Inputs
	return seal(g.project, project.ProfilerStage, record)
}
