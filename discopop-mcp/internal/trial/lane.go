package trial

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/buildtree"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/driver"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/workspace"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// lane is a workspace and the builds in it. It does one thing at a time.
type lane struct {
	engine *Engine
	dir    string
	space  *workspace.Workspace // made on first use
	builds map[buildKey]*build
	// latest is each recipe's last build, and last the very last: new builds start from them.
	latest map[recipe]*build
	last   *build
}

// recipe is a way to build.
type recipe struct {
	flavor driver.Flavor
	script string
}

type buildKey struct {
	recipe
	version string
}

type build struct {
	version Version
	image   workspace.Image
	driver  driver.Config
	// units are the files that a whole build gives to the compiler.
	units driver.Log
}

// bench is a lane on a node.
type bench struct {
	*lane
	node    runner.Node
	threads int
}

func (l *lane) use(ctx context.Context, need runner.Need, work func(bench) error) error {
	if l.space == nil {
		space, err := workspace.New(ctx, l.engine.project, l.dir)
		if err != nil {
			return err
		}
		l.space, l.builds, l.latest = space, map[buildKey]*build{}, map[recipe]*build{}
	}
	return l.engine.host.Runner.Use(ctx, need, func(node runner.Node) error {
		return work(bench{l, node, cmp.Or(l.engine.Threads, node.Cores())})
	})
}

func (b bench) where() string {
	if b.node.Name() == "" {
		return ""
	}
	return " on " + b.node.Name()
}

// run runs one of the project's scripts in the workspace.
func (b bench) run(ctx context.Context, path string, compiler driver.Config, job script.Job) (*script.Outcome, error) {
	job.Script, job.Root, job.Driver, job.Settings = b.space.Path(path), b.space.Root, &compiler, project.Settings{}
	for name, value := range b.engine.settings {
		job.Settings[name] = b.space.Redirect(value)
	}
	return b.engine.host.Run(ctx, b.node, b.engine.project, job)
}

// record notes a run of a version that has ids, for get_execution_results.
func (b bench) record(v Version, in *input, name string, run project.Run) error {
	if v.IDs == nil {
		return nil
	}
	run.Applied = v.IDs
	return b.engine.project.RecordRun(project.RunKey{Config: in.Name, Script: name, Mode: b.engine.mode}, run)
}

func (b bench) plainBuild(ctx context.Context, v Version, in *input) (*build, error) {
	cc, cxx := script.Compilers(b.engine.settings)
	return b.build(ctx, v, in, driver.Config{Flavor: driver.Plain, CC: strings.Fields(cc), CXX: strings.Fields(cxx)})
}

// build returns a version's build, making it if need be. It recompiles only the
// changed files when it can see that this is enough, and otherwise everything.
func (b bench) build(ctx context.Context, v Version, in *input, compiler driver.Config) (*build, error) {
	how := recipe{compiler.Flavor, in.Compile}
	key := buildKey{how, v.key()}
	if made := b.builds[key]; made != nil {
		return made, nil
	}
	compiler.Root, compiler.Protected = b.space.Top, b.engine.project.Root
	made := &build{version: v, driver: compiler}
	base := b.latest[how]
	incremental := base != nil
	changed, err := b.writeVersion(cmp.Or(base, b.last), v)
	if err != nil {
		return nil, err
	}
	// A makefile may not know which files include a header.
	allAmong := func(compiles driver.Log) bool {
		return !slices.ContainsFunc(changed, func(path string) bool { return !compiles.Compiled(path) })
	}
	if incremental = incremental && allAmong(base.units); incremental {
		compiles, err := b.compile(ctx, made, in)
		if err != nil {
			return nil, err
		}
		made.units, incremental = base.units, allAmong(compiles)
	}
	if !incremental {
		cc, cxx := compiler.Flavor.Names()
		drivers := script.DriverDir(b.engine.project)
		if err := buildtree.Outdate(b.space.Top, filepath.Join(drivers, cc), filepath.Join(drivers, cxx)); err != nil {
			return nil, err
		}
		if made.units, err = b.compile(ctx, made, in); err != nil {
			return nil, err
		}
		if err := made.units.CheckUsed(); err != nil {
			return nil, err
		}
	}
	if made.image, err = b.space.Capture(); err != nil {
		return nil, err
	}
	b.builds[key], b.latest[how], b.last = made, made, made
	return made, nil
}

// writeVersion turns an earlier build's sources into v's, and returns the paths that changed.
func (b bench) writeVersion(from *build, v Version) (changed []string, err error) {
	if from == nil {
		from = &build{}
	}
	if err := b.space.Activate(from.image); err != nil {
		return nil, err
	}
	all := project.Contents{}
	maps.Copy(all, from.version.Files)
	maps.Copy(all, v.Files)
	for rel := range all {
		was, hadOwn := from.version.Files[rel]
		content, hasOwn := v.Files[rel]
		switch {
		case hadOwn && hasOwn && bytes.Equal(was, content) && (was == nil) == (content == nil):
			continue
		case hasOwn:
			err = b.space.Write(rel, content)
		default:
			err = b.space.Revert(rel)
		}
		if err != nil {
			return nil, err
		}
		changed = append(changed, filepath.Join(b.space.Root, rel))
	}
	return changed, nil
}

// compile has no time limit of its own: a build may take far longer than a run.
func (b bench) compile(ctx context.Context, made *build, in *input) (driver.Log, error) {
	out, err := b.run(ctx, in.Compile, made.driver, script.Job{Threads: b.threads})
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	if err := b.checkContained(out.Compiles); err != nil {
		return nil, err
	}
	if made.driver.Flavor == driver.Plain {
		if err := b.record(made.version, in, project.CompileScript, out.Run()); err != nil {
			return nil, err
		}
	}
	if !out.Succeeded() {
		return nil, &rejection{outcome: Failed, reason: sentence("The build " + out.Problem()), code: out.Code(), unbuilt: true}
	}
	return out.Compiles, nil
}

// checkContained refuses a build that is not wholly the workspace's, since versions would overwrite each other.
func (b bench) checkContained(compiles driver.Log) error {
	for _, call := range compiles {
		_, inside := project.Within(b.space.Top, call.Output)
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

func sentence(text string) string { return strings.TrimSuffix(text, ".") + "." }
