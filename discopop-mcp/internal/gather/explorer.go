package gather

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/discopop/profile"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/suggestion/patch"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

//go:embed sitecustomize.py
var siteCustomization []byte

// detectPatterns fails only if neither the explorer nor our own analysis gives anything.
func (g *gathering) detectPatterns(ctx context.Context) error {
	p := g.project
	earlier := p.Record(project.ExplorerStage)
	wantsExplorer := g.ExplorerTimeout > 0 && earlier != nil && earlier.Failure != ""
	if g.Steps.Profiling.Status == Skipped && !wantsExplorer && g.canSkip(project.ExplorerStage) {
		g.Steps.PatternDetection = g.skipped(string(project.ExplorerStage))
		return nil
	}
	progress.Reportf(ctx, "detecting parallel patterns")
	err := errors.Join(project.RemoveAll(p.Path(patch.StoreDir)), g.begin(project.ExplorerStage))
	g.Steps.PatternDetection = &Step{Status: NotRun, Reason: "explorer_seconds_is_0", Message: "DiscoPoP's explorer was skipped"}
	if err == nil && g.ExplorerTimeout > 0 {
		err = g.host.Runner.Use(ctx, runner.Exclusive, func(node runner.Node) (err error) {
			g.Steps.PatternDetection, err = g.explore(ctx, node)
			return err
		})
	}
	// The explorer clears its directory, our mark included.
	if err = errors.Join(err, p.SaveRecord(project.ExplorerStage, project.Record{})); err != nil {
		return errors.Join(err, os.RemoveAll(p.Path(profile.PatternsFile)))
	}
	step, record := g.Steps.PatternDetection, project.Record{Recipe: explorerRecipe(p)}
	patterns, err := profile.LoadPatterns(p.Dir)
	if err != nil && step.Status == Success {
		step.fail("DiscoPoP's explorer wrote no patterns", "")
	}
	if step.Status != Success {
		patterns, record.Failure = nil, step.Message
		if err := os.RemoveAll(p.Path(profile.PatternsFile)); err != nil {
			return err
		}
	}
	analysis, err := suggestion.Analyze(p)
	switch {
	case err != nil && step.Status == Failed:
		return step.failure("pattern_detection")
	case err != nil && step.Status == NotRun:
		return fault.Newf("the loops could not be analyzed: %v", err).Next("Call gather_data without explorer_seconds, for DiscoPoP's own suggestions.")
	case err != nil:
		g.warnf("Only DiscoPoP's suggestions are offered, since the loops could not be analyzed: %v", err)
	case step.Status == Failed:
		g.warnf("%s. Only this server's own suggestions are offered.", step.Message)
	}
	if err := suggestion.Generate(p, g.survey.Patches, patterns, analysis); err != nil {
		return err
	}
	return seal(g.project, project.ExplorerStage, record, patch.StoreDir)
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
		project.RemoveAll(dir), os.MkdirAll(dir, 0o755),
		project.WriteFile(filepath.Join(python, "sitecustomize.py"), siteCustomization, 0o644),
	)
	if err != nil {
		return nil, err
	}
	log := filepath.Join(python, "log")
	stop := reportStages(ctx, log)
	out, err := g.host.Run(ctx, node, p, script.Job{
		Args: []string{"bash", "-c", `exec "$@" 2>"$0"`, log, g.tools.Command("discopop_explorer"), "--path", p.Dir}, Root: p.Root, Dir: dir,
		Env:  append(env, "PYTHONPATH="+python, "PYTHONUTF8=1", "PYTHONWARNINGS=ignore", "TQDM_DISABLE=1"), // no progress bars
		Path: []string{script.DriverDir(p), g.tools.BinDir}, Timeout: min(g.StepTimeout, g.ExplorerTimeout),
	})
	stop()
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	if out.Stopped == "" { // Otherwise the log only lists the stages.
		out.Stderr = log
	}
	step := stepOf("DiscoPoP's explorer", out, "Profile a smaller input, or raise explorer_seconds or timeout_seconds.")
	if stage := lastStage(log); out.Stopped != "" && stage != "" {
		step.Message += ", at: " + stage
	}
	return step, nil
}

// The explorer announces each of its stages with a line such as "[2/14] Breaking cycles...".
var explorerStage = regexp.MustCompile(`(?m)^(?:\[\d+/\d+\] )?([A-Z][\w -]+)\.\.\.$`)

func lastStage(log string) string {
	end, _ := script.Tail(log)
	stages := explorerStage.FindAllStringSubmatch(end, -1)
	if len(stages) == 0 {
		return ""
	}
	return stages[len(stages)-1][1]
}

// reportStages passes the explorer's stages on as progress, until stop is called.
func reportStages(ctx context.Context, log string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for reported := ""; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
			}
			if stage := lastStage(log); stage != "" && stage != reported {
				reported = stage
				progress.Reportf(ctx, "DiscoPoP's explorer: %s", stage)
			}
		}
	})
	return func() { cancel(); reporter.Wait() }
}
