package pipeline

import (
	"context"
	"errors"
	"os"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/driver"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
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
		if g.Steps.Instrumentation, err = g.build(ctx, node, driver.Profile, g.Config); err != nil {
			return err
		}
		if g.Steps.Instrumentation.Status == Success && !project.Exists(p.Path(profile.NodesFile)) {
			g.Steps.Instrumentation.fail("the build compiled no function that lies under project_path", "Make project_path the directory that holds the sources, main included.")
		}
		if err := g.Steps.Instrumentation.failure("instrumentation"); err != nil {
			return err
		}
		// A tool that the build compiled and ran has left a profile of its own.
		if err := errors.Join(p.Snapshot(g.survey.Inputs), os.RemoveAll(p.Path(profile.DynamicFile))); err != nil {
			return err
		}
		g.Steps.Profiling, err = g.execute(ctx, node, driver.Profile, g.Config, func() bool {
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
		record.Files, err = g.portableFiles()
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(p.Path(profile.DynamicFile)))
	}
	record.Inputs = g.survey.Inputs
	return g.seal(project.ProfilerStage, record)
}

// portableFiles is FileMapping.txt with the project's own files relative to its root.
func (g *gathering) portableFiles() (map[int]string, error) {
	files, err := profile.LoadFileMapping(g.project.Dir)
	for id, path := range files {
		if rel, inside := g.project.Rel(g.project.Resolve(path)); inside {
			files[id] = rel
		}
	}
	return files, err
}
