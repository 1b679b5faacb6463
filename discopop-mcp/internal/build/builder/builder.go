// Package builder builds and runs versions of a project in a private copy of it,
// through the compiler's stand-in and the runner.
//
//	c, _ := builder.New(ctx, host, p, settings, p.Scratch("copy"))
//	host.Runner.Use(ctx, runner.Shared, func(node runner.Node) error {
//		made, _ := c.Build(ctx, node, builder.Request{Script: config.Compile, Compiler: builder.UsersCompiler(settings)})
//		out, _ := c.Run(ctx, node, made, script.Job{Script: config.Execute, Timeout: time.Minute})
//		defer out.Discard()
//	})
package builder

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/workspace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Copy is a workspace and the builds made in it. It does one thing at a time.
type Copy struct {
	*workspace.Workspace
	host     script.Host
	project  *project.Project
	settings project.Settings

	// builds and failures go by recipe and files.
	builds   map[[2]string]*Build
	failures map[[2]string]error
	// latest is the last build of each recipe, and of each script and compiler: new builds start from them.
	latest map[string]*Build
}

// Request is a version of the project and a way to build it.
type Request struct {
	// Files are those that differ from the user's tree, by relative path. Nil content is a file that is absent.
	Files project.Contents
	// Script is the project's own build script, such as [project.Config.Compile].
	Script   string
	Compiler compiler.Config
	Threads  int
	// Env is for the programs that a build makes and runs, such as generators.
	Env []string
	// Hidden are files that are absent during the build, and there for the runs.
	Hidden []string
	// Observe, if set, sees each run of the script before its output is discarded.
	Observe func(*script.Outcome) error
}

// Build is a finished build, which [Copy.Run] can bring back at any time.
type Build struct {
	// Log is the calls of a whole build. Its paths are the copy's.
	Log      compiler.Log
	Programs Programs

	files    project.Contents
	compiler compiler.Config
	image    workspace.Image
}

// Error is a build that failed by the fault of the sources or the script.
type Error struct {
	// Problem follows "the build" in a sentence, and quotes the compiler.
	Problem string
	Code    int
}

func (e *Error) Error() string { return "the build " + e.Problem }

// New copies a project into dir. Its scripts get the variables in settings.
func New(ctx context.Context, host script.Host, p *project.Project, settings project.Settings, dir string) (*Copy, error) {
	space, err := workspace.New(ctx, p, dir)
	if err != nil {
		return nil, err
	}
	c := &Copy{
		Workspace: space, host: host, project: p, settings: project.Settings{},
		builds: map[[2]string]*Build{}, failures: map[[2]string]error{}, latest: map[string]*Build{},
	}
	for name, value := range settings {
		c.settings[name] = space.Redirect(value)
	}
	return c, nil
}

// Run puts the copy in the state in which a build left it, and runs job.Script, one of
// the project's, in its root. The caller discards the outcome.
func (c *Copy) Run(ctx context.Context, node runner.Node, made *Build, job script.Job) (*script.Outcome, error) {
	if err := c.Restore(made); err != nil {
		return nil, err
	}
	return c.RunAsIs(ctx, node, made, job)
}

// Restore undoes whatever has happened in the copy since a build ended.
func (c *Copy) Restore(made *Build) error { return c.Activate(made.image) }

// RunAsIs is [Copy.Run] with whatever earlier runs have left.
func (c *Copy) RunAsIs(ctx context.Context, node runner.Node, made *Build, job script.Job) (*script.Outcome, error) {
	if job.Script != "" {
		job.Script = c.Path(job.Script)
	}
	job.Root, job.Driver, job.Settings = c.Root, &made.compiler, c.settings
	return c.host.Run(ctx, node, c.project, job)
}

// Build returns the build that is asked for, making it if need be. It recompiles only the
// changed files when it can see that this is enough, and otherwise everything.
// A build that fails is an [*Error].
func (c *Copy) Build(ctx context.Context, node runner.Node, r Request) (*Build, error) {
	r.Compiler.Root, r.Compiler.Protected = c.Top, c.project.Root
	// What a build system has configured and generated holds only for the same compiler, script and build files.
	buildFiles := maps.Clone(r.Files)
	maps.DeleteFunc(buildFiles, func(rel string, _ []byte) bool { return project.IsSource(rel) })
	setUp := fmt.Sprintf("%q", []any{r.Script, r.Compiler.CC, r.Compiler.CXX, strconv.FormatBool(r.Compiler.Lenient), r.Hidden, Key(buildFiles)})
	recipe := setUp + fmt.Sprintf("%#v", r.Compiler)
	key := [2]string{recipe, Key(r.Files)}
	if made, err := c.builds[key], c.failures[key]; made != nil || err != nil {
		return made, err
	}
	made, err := c.build(ctx, node, r, c.latest[recipe], c.latest[setUp])
	if _, failed := errors.AsType[*Error](err); failed {
		c.failures[key] = err
	} else if err == nil {
		c.builds[key], c.latest[recipe], c.latest[setUp] = made, made, made
	}
	return made, err
}

// build starts from base, a build by the same recipe, or else from one that is configured alike.
func (c *Copy) build(ctx context.Context, node runner.Node, r Request, base, configured *Build) (*Build, error) {
	made := &Build{files: r.Files, compiler: r.Compiler}
	changed, err := c.writeFiles(cmp.Or(base, configured), r.Files)
	if err != nil {
		return nil, err
	}
	// A makefile may not know which files include a header.
	allAmong := func(compiles compiler.Log) bool {
		return !slices.ContainsFunc(changed, func(path string) bool { return !compiles.Compiled(path) })
	}
	incremental := base != nil && allAmong(base.Log)
	if incremental {
		compiles, err := c.compile(ctx, node, made, r)
		if err != nil {
			return nil, err
		}
		made.Log, incremental = base.Log, allAmong(compiles)
	}
	if !incremental {
		if made.Log, err = c.compileAll(ctx, node, made, r); err != nil {
			return nil, err
		}
	}
	if made.image, err = c.Capture(); err != nil {
		return nil, err
	}
	made.Programs = describePrograms(made.Log, c.Products())
	return made, nil
}

// Key is equal for equal sets of files.
func Key(files project.Contents) string {
	var parts [][]byte
	for _, rel := range slices.Sorted(maps.Keys(files)) {
		state := "absent"
		if files[rel] != nil {
			state = project.Hash(files[rel])
		}
		parts = append(parts, []byte(rel+"\x00"+state+"\x00"))
	}
	return project.Hash(parts...)
}

// writeFiles turns an earlier build's sources, or for nil the project's, into those given, and returns the paths that changed.
func (c *Copy) writeFiles(from *Build, files project.Contents) (changed []string, err error) {
	if from == nil {
		from, err = &Build{}, c.Reset()
	} else {
		err = c.Restore(from)
	}
	if err != nil {
		return nil, err
	}
	all := project.Contents{}
	maps.Copy(all, from.files)
	maps.Copy(all, files)
	// The others come last, so that a template is newer than a source that was made from it.
	rels := slices.Sorted(maps.Keys(all))
	others := slices.DeleteFunc(slices.Clone(rels), project.IsSource)
	for _, rel := range append(slices.DeleteFunc(rels, func(rel string) bool { return !project.IsSource(rel) }), others...) {
		was, hadOwn := from.files[rel]
		content, hasOwn := files[rel]
		switch {
		case hadOwn && hasOwn && bytes.Equal(was, content) && (was == nil) == (content == nil):
			continue
		case hasOwn:
			err = c.Write(rel, content)
		default:
			err = c.Revert(rel)
		}
		if err != nil {
			return nil, err
		}
		changed = append(changed, filepath.Join(c.Root, rel))
	}
	return changed, nil
}

func (c *Copy) compileAll(ctx context.Context, node runner.Node, made *Build, r Request) (compiler.Log, error) {
	cc, cxx := r.Compiler.Names()
	drivers := script.DriverDir(c.project)
	if err := inplace.Outdate(c.Top, filepath.Join(drivers, cc), filepath.Join(drivers, cxx)); err != nil {
		return nil, err
	}
	log, err := c.compile(ctx, node, made, r)
	if err != nil {
		return nil, err
	}
	return log, log.CheckUsed()
}

// compile has no time limit of its own: a build may take far longer than a run.
func (c *Copy) compile(ctx context.Context, node runner.Node, made *Build, r Request) (compiler.Log, error) {
	show, err := c.Hide(r.Hidden)
	if err != nil {
		return nil, err
	}
	out, err := c.RunAsIs(ctx, node, made, script.Job{Script: r.Script, Threads: r.Threads, Env: r.Env})
	if err = errors.Join(err, show()); err != nil {
		return nil, err
	}
	defer out.Discard()
	if err := c.checkContained(out.Compiles); err != nil {
		return nil, err
	}
	if r.Observe != nil {
		if err := r.Observe(out); err != nil {
			return nil, err
		}
	}
	if !out.Succeeded() {
		return nil, &Error{Problem: out.Problem(), Code: out.Code()}
	}
	return out.Compiles, nil
}

// checkContained refuses a build that is not wholly the copy's, since versions would overwrite each other.
func (c *Copy) checkContained(compiles compiler.Log) error {
	for _, call := range compiles {
		_, inside := project.Within(c.Top, call.Output)
		switch {
		case call.Strayed != "":
			return fault.Newf("the build reaches back into the project itself (%s) from a trial's copy, so a trial would measure the wrong program", call.Strayed).
				Next("Make the build use paths relative to the project's root, then call again.")
		case call.Linked && call.Code == 0 && !inside && project.Exists(call.Output):
			return fault.Newf("the build writes %s, outside the project, where trials would overwrite each other's programs", call.Output).
				Next("Call set_compile_script with a build that writes inside the project.")
		}
	}
	return nil
}
