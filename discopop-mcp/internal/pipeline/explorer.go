package pipeline

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/patch"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggest"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

//go:embed sitecustomize.py
var siteCustomization []byte

// detectPatterns fails only if neither the explorer nor our own analysis gives anything.
func (g *gathering) detectPatterns(ctx context.Context) error {
	p := g.project
	if g.Steps.Profiling.Status == Skipped && g.canSkip(project.ExplorerStage) {
		g.Steps.PatternDetection = g.skipped(profile.PatternsFile)
		return nil
	}
	progress.Reportf(ctx, "detecting parallel patterns")
	err := g.host.Runner.Use(ctx, runner.Exclusive, func(node runner.Node) (err error) {
		g.Steps.PatternDetection, err = g.explore(ctx, node)
		return err
	})
	// The explorer clears its directory, our mark included.
	if err = errors.Join(err, p.SaveRecord(project.ExplorerStage, project.Record{})); err != nil {
		return errors.Join(err, os.RemoveAll(p.Path(profile.PatternsFile)))
	}
	step, record := g.Steps.PatternDetection, project.Record{Recipe: explorerRecipe(p)}
	patterns, err := profile.LoadPatterns(p.Dir)
	if err != nil && step.Status == Success {
		step.fail("DiscoPoP's explorer wrote no patterns", "")
	}
	if step.Status == Failed {
		patterns, record.Failure = nil, step.Message
		if err := os.RemoveAll(p.Path(profile.PatternsFile)); err != nil {
			return err
		}
	}
	analysis, err := suggest.Analyze(p)
	switch {
	case err != nil && step.Status == Failed:
		return step.failure("pattern_detection")
	case err != nil:
		g.warnf("Only DiscoPoP's suggestions are offered, since the loops could not be analyzed: %v", err)
	case step.Status == Failed:
		g.warnf("%s. Only this server's own suggestions are offered, and get_side_effects has no data.", step.Message)
	}
	if err := suggest.Generate(p, patterns, analysis); err != nil {
		return err
	}
	return g.seal(project.ExplorerStage, record, patch.StoreDir)
}

func (g *gathering) explore(ctx context.Context, node runner.Node) (*Step, error) {
	p := g.project
	// In an empty directory it finds no hotspots, which would only damage its side-effect export.
	dir, python := p.Scratch("explorer"), p.Scratch("python")
	env, err := g.tools.ExplorerEnv()
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		project.RemoveAll(dir, p.Path(patch.StoreDir)), g.begin(project.ExplorerStage), os.MkdirAll(dir, 0o755),
		project.WriteFile(filepath.Join(python, "sitecustomize.py"), siteCustomization, 0o644),
	)
	if err != nil {
		return nil, err
	}
	out, err := g.host.Run(ctx, node, p, script.Job{
		Args: []string{g.tools.Command("discopop_explorer"), "--path", p.Dir}, Root: p.Root, Dir: dir,
		Env:  append(env, "PYTHONPATH="+python, "PYTHONUTF8=1"),
		Path: []string{script.DriverDir(p), g.tools.BinDir}, Timeout: g.StepTimeout,
	})
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	return stepOf("DiscoPoP's explorer", out, "Profile a smaller input, or raise timeout_seconds."), nil
}
