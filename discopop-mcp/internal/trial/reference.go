package trial

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output/perturb"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// comparing is what the engine's comparisons of output share.
type comparing struct {
	// rounding is held while an input's rounding is measured, and rounded counts the modes that were tried on it.
	rounding sync.Mutex
	rounded  map[*input]int
	// libraries holds a [perturb.Library] for each directory.
	libraries sync.Map
	// noFastClock says why the fast clock did not run on the timed input.
	noFastClock string
}

// learnBaseline finds out what the baseline does on an input: its time, and which of its output is a result.
func (w worker) learnBaseline(ctx context.Context, in *input) error {
	e := w.engine
	made, err := w.plainBuild(ctx, e.baseline, in)
	if err != nil {
		return err
	}
	var runs []output.Run
	for _, c := range []conditions{{threads: w.threads, timed: true}, {threads: w.threads + 1}} {
		x, err := w.execute(ctx, made, in, c)
		if err != nil {
			return err
		}
		if c.timed {
			in.wall, in.seconds, err = x.Wall, x.seconds, w.record(e.baseline, in, project.ExecuteScript, x.entry)
		}
		if err = cmp.Or(err, w.ended(x)); err != nil {
			return err
		}
		if c.timed && in == e.main {
			e.memory.keepTime(w.timeKey(e.baseline), x.seconds)
		}
		if in.Validate != "" {
			defer x.Discard()
			return w.validate(ctx, x)
		}
		run, err := w.captured(x)
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	run, problem, err := w.perturbedRun(ctx, in, perturb.FastClock)
	switch {
	case err != nil:
		return err
	case problem == "" && run.ExitCode != runs[0].ExitCode:
		problem = fmt.Sprintf("the program then exits with code %d", run.ExitCode)
	case problem == "":
		runs = append(runs, run)
	}
	if in == e.main {
		e.comparing.noFastClock = problem
	}
	in.reference, err = output.NewReference(ctx, runs, output.Tolerance{Relative: e.Relative, Absolute: e.Absolute}, e.main.reference)
	return err
}

// perturbedRun runs the baseline with a fast clock or another rounding mode, or says why that did not work.
func (w worker) perturbedRun(ctx context.Context, in *input, kind perturb.Kind) (run output.Run, problem string, err error) {
	e := w.engine
	made, err := w.plainBuild(ctx, e.baseline, in)
	if err != nil {
		return run, "", err
	}
	// Nothing can be preloaded into a static program.
	config := builder.UsersCompiler(e.settings)
	config.Drop = []string{"-static", "--static", "-static-pie"}
	if slices.ContainsFunc(made.Log, func(call compiler.Call) bool {
		return slices.ContainsFunc(call.Args, func(arg string) bool { return slices.Contains(config.Drop, arg) })
	}) {
		if made, err = w.build(ctx, e.baseline, in, config, nil); err != nil {
			return run, "the program links only statically", ctx.Err()
		}
	}
	library, err := w.library(ctx, config.CC[len(config.CC)-1], kind)
	if err != nil {
		return run, err.Error(), ctx.Err()
	}
	env := library.Env(w.copy.Top, func(name string) string { return cmp.Or(w.copy.Redirect(e.settings[name]), os.Getenv(name)) })
	x, err := w.execute(ctx, made, in, conditions{threads: w.threads, limit: 4*in.wall + 3*time.Second, env: env})
	switch {
	case err != nil:
		return run, "", err
	case !library.Reached():
		return run, "the program did not load its library, as when execute.sh replaces LD_PRELOAD or LD_LIBRARY_PATH", nil
	case x.Stopped != "":
		return run, "the run then " + x.Problem(), nil
	}
	run, err = w.captured(x)
	run.FastClock = kind == perturb.FastClock
	return run, "", err
}

// library is each copy's own, since it proves that it was loaded by a file beside it.
func (w worker) library(ctx context.Context, cc string, kind perturb.Kind) (perturb.Library, error) {
	dir, built := w.dir+"-"+string(kind), &w.engine.comparing.libraries
	if library, ok := built.Load(dir); ok {
		return library.(perturb.Library), nil
	}
	library, err := perturb.Build(ctx, cc, dir, kind)
	if err == nil {
		built.Store(dir, library)
	}
	return library, err
}

// compare holds a run against the baseline's. While floats differ a little too much, it measures
// how far another rounding mode moves them, once for each mode.
func (w worker) compare(ctx context.Context, in *input, run output.Run) (output.Verdict, error) {
	verdict, err := in.reference.Compare(ctx, run)
	c := &w.engine.comparing
	for i, kind := range []perturb.Kind{perturb.RoundUp, perturb.RoundDown} {
		if err != nil || !verdict.MayBeRounding {
			break
		}
		if c.rounding.Lock(); c.rounded[in] == i {
			progress.Reportf(ctx, "measuring how far rounding %s moves the results of %s", kind, w.engine.baseline.Name)
			err = w.learnRounding(ctx, in, kind)
		}
		if c.rounding.Unlock(); err == nil {
			verdict, err = in.reference.Compare(ctx, run)
		}
	}
	return verdict, err
}

func (w worker) learnRounding(ctx context.Context, in *input, kind perturb.Kind) error {
	c := &w.engine.comparing
	run, problem, err := w.perturbedRun(ctx, in, kind)
	if err != nil {
		return err
	}
	if c.rounded == nil {
		c.rounded = map[*input]int{}
	}
	if c.rounded[in]++; problem != "" {
		return in.reference.LearnRounding(ctx)
	}
	return in.reference.LearnRounding(ctx, run)
}

// captured moves the run's files out of the workspace. They last until it is discarded.
func (w worker) captured(x *execution) (output.Run, error) {
	written, err := w.copy.Collect(x.Dir())
	streams := map[string]string{"stdout": x.Stdout, "stderr": x.Stderr}
	for name, path := range written {
		if _, taken := streams[name]; taken {
			name = "./" + name
		}
		streams[name] = path
	}
	return output.Run{
		ExitCode: x.ExitCode, Streams: streams, Threads: x.threads, Start: x.Started, Wall: x.Wall, CPU: x.CPU, Dir: w.copy.Root,
		SameTeam: x.timed && x.threads == w.threads,
	}, err
}

// verify checks a run's result: by validate.sh where there is one, else against the baseline's.
func (w worker) verify(ctx context.Context, x *execution) error {
	if err := w.ended(x); err != nil {
		return err
	}
	if x.in.Validate != "" {
		return w.validate(ctx, x)
	}
	run, err := w.captured(x)
	if err != nil {
		return err
	}
	verdict, err := w.compare(ctx, x.in, run)
	if err != nil {
		return err
	}
	if !verdict.Same {
		return w.rejectRun(x, Invalid, strings.ReplaceAll(verdict.Difference, w.copy.Root+"/", ""))
	}
	e := w.engine
	e.memory.keepLargest(x.made.version.Name, verdict.Largest)
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.ignored) == 0 {
		e.ignored = verdict.Ignored
	}
	return nil
}

// LargestDifference is the greatest one between floats that was accepted in any run of a version, or nil.
func (e *Engine) LargestDifference(v Version) *output.Accepted { return e.memory.largest(v.Name) }

// Notes returns what the comparisons ignored, and doubts that hold for every verdict.
func (e *Engine) Notes() (ignored, warnings []string) {
	const shortRun = 0.05
	if reference := e.main.reference; reference != nil {
		ignored = slices.Concat(reference.Ignored, e.ignored)
		if reference.NothingToCompare {
			warnings = append(warnings, "The program's output holds nothing to compare, so a wrong result could go unseen. Make it print its results or a checksum, or add a validate.sh.")
		}
		if reference.Unrepeatable != "" {
			warnings = append(warnings, reference.Unrepeatable)
		}
		if problem := e.comparing.noFastClock; problem != "" {
			warnings = append(warnings, "Timings in the output were told from results by their labels, since the run with a fast clock failed: "+problem+".")
		}
	}
	if e.main.seconds < shortRun {
		warnings = append(warnings, fmt.Sprintf("A run takes %.0f ms, too short to judge speed. Use an input that runs for half a second or more.", e.main.seconds*1000))
	}
	if m := e.memory; m.Contended*3 > m.Timed {
		warnings = append(warnings, fmt.Sprintf("The machine was busy during %d of %d timed runs, so gains may have been missed. Call again when it is quiet.", m.Contended, m.Timed))
	}
	if e.clockMissing {
		warnings = append(warnings, "The pattern in execution_time.json gave no time for some runs, so wall-clock time was used for them.")
	}
	if e.threads == 1 {
		warnings = append(warnings, "The runs have one thread, so no pragma can make them faster.")
	}
	return ignored, warnings
}
