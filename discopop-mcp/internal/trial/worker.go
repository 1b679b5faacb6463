package trial

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/cover"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

// slot is the place of one copy of the project, which is made on first use.
type slot struct {
	engine *Engine
	dir    string
	copy   *builder.Copy
}

// worker is a copy of the project, with a node to work on.
type worker struct {
	*slot
	node    runner.Node
	threads int
}

type build struct {
	*builder.Build
	version Version
	config  compiler.Config
}

func (s *slot) use(ctx context.Context, need runner.Need, work func(worker) error) (err error) {
	e := s.engine
	if s.copy == nil {
		if s.copy, err = builder.New(ctx, e.host, e.project, e.settings, s.dir); err != nil {
			return err
		}
	}
	return e.host.Runner.Use(ctx, need, func(node runner.Node) error {
		return work(worker{s, node, cmp.Or(e.Threads, node.Cores())})
	})
}

func (w worker) where() string {
	if w.node.Name() == "" {
		return ""
	}
	return " on " + w.node.Name()
}

// record notes a run of a version that has ids, for get_execution_results.
func (w worker) record(v Version, in *input, name string, run project.Run) error {
	if v.IDs == nil {
		return nil
	}
	run.Applied = v.IDs
	if in.command != "" {
		in, name = w.engine.main, alsoRunScript
	}
	return w.engine.project.RecordRun(project.RunKey{Config: in.Name, Script: name, Mode: w.engine.mode}, run)
}

func (w worker) plainBuild(ctx context.Context, v Version, in *input) (*build, error) {
	return w.build(ctx, v, in, builder.UsersCompiler(w.engine.settings), func(out *script.Outcome) error {
		return w.record(v, in, project.CompileScript, out.Run())
	})
}

func (w worker) build(ctx context.Context, v Version, in *input, config compiler.Config, observe func(*script.Outcome) error) (*build, error) {
	made, err := w.copy.Build(ctx, w.node, builder.Request{
		Files: v.Files, Script: in.Compile, Compiler: config, Threads: w.threads, Observe: observe,
		Hidden: v.Hidden, Env: slices.Concat(sanitize.BuildEnv(), cover.ClangEnv(w.dir)),
	})
	if failed, ok := errors.AsType[*builder.Error](err); ok {
		return nil, &rejection{outcome: Failed, reason: sentence("The build " + failed.Problem), code: failed.Code, unbuilt: true}
	}
	return &build{made, v, config}, err
}

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
