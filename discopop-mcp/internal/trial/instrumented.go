package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// A compilerKind is one way to make an instrumented build. A check lists those that it can use, best first.
type compilerKind int

const (
	withClang compilerKind = iota
	// serialClang ignores the directives, and so accepts those that only gcc does.
	serialClang
	// withGCC is the project's own compiler, unless that is clang, with clang's OpenMP library.
	withGCC
)

// compilerFor is not ok for a kind that the project does not have.
func (e *Engine) compilerFor(kind compilerKind, clang toolchain.Clang, s *subject) (config compiler.Config, ok bool) {
	config = builder.Clang(clang.LLVM, e.settings)
	libraries := filepath.Dir(clang.Archer)
	openMP := []string{filepath.Join(libraries, "libomp"+filepath.Ext(clang.Archer)), "-Wl,-rpath," + libraries}
	switch kind {
	case serialClang:
		config.Compile, config.Link = []string{"-fno-openmp", compiler.SerialOpenMP}, openMP
	case withGCC:
		config = builder.UsersCompiler(e.settings)
		config.Link, config.Drop = openMP, []string{"-lgomp"}
	case withClang:
	}
	config.Drop = slices.Concat(config.Drop, sanitize.Incompatible)
	return config, kind != withGCC || slices.ContainsFunc(s.plain.Log, func(call compiler.Call) bool { return !call.Clang })
}

// buildFirst makes the first of several builds that works. Else its error is the first one's.
func (w worker) buildFirst(ctx context.Context, v Version, in *input, configs []compiler.Config) (made *build, err error) {
	var first error
	for _, config := range configs {
		made, err = w.build(ctx, v, in, config, nil)
		if _, unbuilt := errors.AsType[*rejection](err); !unbuilt {
			return made, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// sanitizer runs versions under one tool, and keeps count of how far the runs got.
type sanitizer struct {
	worker
	subject *subject
	clang   toolchain.Clang
	tool    sanitize.Tool
	// configs are the builds to try. Once one has worked it is the only one, so the baseline is built alike.
	configs []compiler.Config

	finished, cut, lost, inherited []string
}

func (w worker) newSanitizer(ctx context.Context, s *subject, clang toolchain.Clang, tool sanitize.Tool, kinds ...compilerKind) (*sanitizer, error) {
	z := &sanitizer{worker: w, subject: s, clang: clang, tool: tool}
	object, err := z.compileRuntime(ctx)
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds {
		config, ok := w.engine.compilerFor(kind, clang, s)
		if !ok {
			continue
		}
		// The project's shared libraries find the runtime in the program.
		config.Compile, config.LinkProgram = slices.Concat(config.Compile, tool.Compile), []string{object, "-rdynamic", "-ldl"}
		if len(tool.Wrap) > 0 {
			config.Link = append(config.Link, "-Wl,--wrap="+strings.Join(tool.Wrap, ",--wrap="))
		}
		z.configs = append(z.configs, config)
	}
	return z, nil
}

// compileRuntime makes the slot's own object, so that no two checks write one file. If clang
// cannot compile it, the build fails too, and says so.
func (z *sanitizer) compileRuntime(ctx context.Context) (object string, err error) {
	base := z.dir + "-runtime-" + project.Hash([]byte(z.tool.Runtime))[:8]
	if object = base + ".o"; project.Exists(object) {
		return object, nil
	}
	if err := os.WriteFile(base+".c", []byte(z.tool.Runtime), 0o644); err != nil {
		return "", err
	}
	_, err = z.runTool(ctx, z.clang.Clang, "-g", "-O2", "-fPIE", "-c", base+".c", "-o", object)
	if _, failed := errors.AsType[*rejection](err); failed {
		err = nil
	}
	return object, err
}

// runTool runs one of the compiler's programs in the copy, and returns the file of its output. Its failure is a [*rejection].
func (w worker) runTool(ctx context.Context, args ...string) (stdout string, err error) {
	out, err := w.engine.host.Run(ctx, w.node, w.engine.project, script.Job{Args: args, Root: w.copy.Root})
	if err != nil {
		return "", err
	}
	if !out.OK() {
		return "", &rejection{outcome: Failed, reason: sentence(filepath.Base(args[0]) + " " + out.Problem())}
	}
	return out.Stdout, nil
}

// run runs a version once. A build that fails is a [*rejection]. The caller discards the run.
func (z *sanitizer) run(ctx context.Context, v Version, in *input, c conditions) (*execution, sanitize.Logs, error) {
	made, err := z.buildFirst(ctx, v, in, z.configs)
	if err != nil {
		return nil, sanitize.Logs{}, err
	}
	z.configs = []compiler.Config{made.config}
	dir, err := os.MkdirTemp(z.engine.project.Scratch(), "findings")
	if err != nil {
		return nil, sanitize.Logs{}, err
	}
	tool := z.tool
	if !made.config.Lenient {
		tool.Options += " " + tool.GCCOptions
	}
	c.env, c.launcher = tool.Env(dir, z.clang.Symbolizer), sanitize.Launcher
	x, err := z.execute(ctx, made, in, c)
	if err != nil {
		return nil, sanitize.Logs{}, err
	}
	logs, err := sanitize.Read(dir)
	return x, logs, errors.Join(err, os.RemoveAll(dir))
}

// runSubject is [sanitizer.run] for the version on trial. It returns no run if that does not build.
func (z *sanitizer) runSubject(ctx context.Context, v Version, in *input, c conditions) (*execution, sanitize.Logs, error) {
	x, logs, err := z.run(ctx, v, in, c)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		z.lost, err = append(z.lost, "Under "+z.tool.Name+": "+rejected.reason), nil
	}
	return x, logs, err
}

// count notes how far a run got, and reports whether the sanitizer watched it.
func (z *sanitizer) count(x *execution, logs sanitize.Logs) bool {
	stderr, _ := script.Tail(x.Stderr)
	name, breakdown := strconv.Quote(x.in.Name), logs.Breakdown(stderr)
	add := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	switch {
	case breakdown != "":
		add(&z.lost, sentence(fmt.Sprintf("%s gave up on %s: %s", z.tool.Name, name, breakdown)))
	case !logs.Started() && x.normal():
		add(&z.lost, fmt.Sprintf("The run of %s started no program under %s, or cleared its variables.", name, z.tool.Name))
	case !logs.Started():
		add(&z.lost, sentence(fmt.Sprintf("%s did not start: the run of %s %s", z.tool.Name, name, x.Problem())))
	case x.Stopped == proc.StopTimeout:
		add(&z.cut, fmt.Sprintf("the first %s of %s", x.limit.Round(time.Second), name))
		return true
	case !x.normal():
		add(&z.lost, sentence(fmt.Sprintf("Under %s the run of %s %s", z.tool.Name, name, x.Problem())))
	default:
		add(&z.finished, name)
		return true
	}
	return false
}

func (z *sanitizer) watched() bool { return len(z.finished)+len(z.cut) > 0 }

// evidence words the runs of a sanitizer that found no such thing as what.
func (z *sanitizer) evidence(name, what string) evidence {
	if len(z.inherited) > 0 {
		what = "new " + what
	}
	found := evidence{
		Check:    Check{name, Passed, fmt.Sprintf("%s found no %s in %s.", z.tool.Name, what, strings.Join(slices.Concat(z.finished, z.cut), ", "))},
		warnings: z.inherited,
	}
	if len(z.cut)+len(z.lost) > 0 {
		found.Status = Partial
	}
	if len(z.lost) > 0 {
		found.Detail += " " + z.lost[0]
	}
	return found
}
