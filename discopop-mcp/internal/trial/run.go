package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// conditions are how one run is made.
type conditions struct {
	threads int
	// team, if set, is how many of those threads a parallel region really gets.
	team int
	// schedule reaches the loops of a build from [varySchedules].
	schedule string
	limit    time.Duration
	// timed runs keep OpenMP's defaults. The others may have more threads than cores, which must not spin.
	timed bool
	env   []string
	// launcher starts the run, and keepsProducts leaves in place what it compiles.
	launcher      []string
	keepsProducts bool
}

func (c conditions) String() string {
	text := strconv.Itoa(c.threads) + " threads"
	if c.threads == 1 {
		text = "1 thread"
	}
	if c.team != 0 {
		text = fmt.Sprintf("a team of %d where %s were asked for (OMP_THREAD_LIMIT)", c.team, text)
	}
	if c.schedule != "" {
		text += " and schedule(" + c.schedule + ")"
	}
	return text
}

// execution is a run whose written files are still in the workspace.
type execution struct {
	*script.Outcome
	conditions
	made    *build
	in      *input
	seconds float64
	entry   project.Run
}

func (w worker) execute(ctx context.Context, made *build, in *input, c conditions) (*execution, error) {
	if err := w.copy.Restore(made.Build); err != nil {
		return nil, err
	}
	return w.executeAsIs(ctx, made, in, c)
}

func (w worker) executeAsIs(ctx context.Context, made *build, in *input, c conditions) (*execution, error) {
	env := c.env
	if !c.timed {
		env = slices.Concat(env, []string{"OMP_WAIT_POLICY=passive", "OMP_DYNAMIC=false", "OMP_SCHEDULE=" + cmp.Or(c.schedule, "static")})
	}
	if c.team != 0 {
		env = append(env, "OMP_THREAD_LIMIT="+strconv.Itoa(c.team), "KMP_WARNINGS=0")
	}
	job := script.Job{Script: in.Execute, Launcher: c.launcher, Threads: c.threads, Timeout: c.limit, Env: env}
	if in.command != "" {
		job.Args = []string{"bash", "-c", w.copy.Redirect(in.command)}
	}
	out, err := w.copy.RunAsIs(ctx, w.node, made.Build, job)
	if err == nil && in.command != "" && !c.keepsProducts {
		err = w.removeBuildOutput(out.Compiles)
	}
	if err != nil {
		return nil, err
	}
	x := &execution{Outcome: out, conditions: c, made: made, in: in, seconds: out.Wall.Seconds(), entry: out.Run()}
	in.firstRun.Do(func() { w.engine.learnExitCode(x) })
	if in.clock == nil || !x.normal() {
		return x, nil
	}
	x.entry.TimeSource = "wall_clock_fallback"
	for _, stream := range []string{out.Stderr, out.Stdout} { // The later one wins.
		if seconds, err := takePrintedTime(stream, in.clock); err != nil {
			return nil, err
		} else if seconds > 0 {
			x.seconds, x.entry.Time, x.entry.TimeSource = seconds, seconds, "console"
		}
	}
	return x, nil
}

func (w worker) rejectRun(x *execution, outcome Outcome, what string) *rejection {
	r := &rejection{outcome: outcome, code: x.Code(), stopped: x.Stopped == proc.StopTimeout}
	if outcome == Invalid {
		r.check = SameResult
	}
	if x.timed {
		r.seconds = x.seconds
	}
	if r.crowded = r.stopped && x.Contended; r.crowded {
		what += " while the machine was busy, which may be the cause"
	}
	on := ""
	if x.in != w.engine.main {
		on = fmt.Sprintf(" on %q", x.in.Name)
	}
	r.reason = sentence(fmt.Sprintf("With %s%s, %s", x.conditions, on, what))
	return r
}

// ended rejects a run that did not end well.
func (w worker) ended(x *execution) error {
	switch {
	case x.normal():
		return nil
	case x.Stopped != "" || x.Crashed():
		return w.rejectRun(x, Failed, "the run "+x.Problem())
	case x.in.exitCode != 0:
		return w.rejectRun(x, Invalid, fmt.Sprintf("where the baseline exits with code %d, the run %s", x.in.exitCode, x.Problem()))
	}
	return w.rejectRun(x, Invalid, "the run "+x.Problem())
}

// normal reports a run that ended as the baseline's does.
func (x *execution) normal() bool {
	_, compileFailed := x.Compiles.Failure()
	return x.Stopped == "" && x.ExitCode == x.in.exitCode && !compileFailed
}

func (w worker) validate(ctx context.Context, x *execution) error {
	for _, step := range []struct{ name, path string }{{project.CompileValidateScript, x.in.CompileValidate}, {project.ValidateScript, x.in.Validate}} {
		if step.path == "" {
			continue
		}
		out, err := w.copy.RunAsIs(ctx, w.node, x.made.Build, script.Job{Script: step.path, Threads: x.threads, Env: []string{"OMP_WAIT_POLICY=passive", "OMP_SCHEDULE=" + cmp.Or(x.schedule, "static")}})
		if err != nil {
			return err
		}
		err = w.record(x.made.version, x.in, step.name, out.Run())
		if !out.Succeeded() {
			err = cmp.Or[error](err, w.rejectRun(x, Invalid, step.name+" "+out.Problem()))
		}
		out.Discard()
		if err != nil {
			return err
		}
	}
	return nil
}

// try runs a build once, checks its result with check, and returns its time.
// The run is recorded if it is rejected, or if note is set.
func (w worker) try(ctx context.Context, made *build, in *input, c conditions, note bool, check func(context.Context, *execution) error) (float64, error) {
	x, err := w.execute(ctx, made, in, c)
	if err == nil && c.timed && x.Stopped == proc.StopTimeout && x.Contended { // The delay may not be its own.
		x.Discard()
		c.limit *= 2
		x, err = w.execute(ctx, made, in, c)
	}
	if err != nil {
		return 0, err
	}
	defer x.Discard()
	if c.timed {
		w.engine.count(x)
	}
	err = check(ctx, x)
	if rejected, ok := errors.AsType[*rejection](err); ok && (c.timed || !rejected.stopped) {
		x.entry.Rejection, note = rejected.reason, true
	}
	if note {
		err = cmp.Or(w.record(made.version, in, project.ExecuteScript, x.entry), err)
	}
	return x.seconds, err
}

func (e *Engine) count(x *execution) {
	e.memory.countRun(x.Contended)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clockMissing = e.clockMissing || x.entry.TimeSource == "wall_clock_fallback"
}

// checkOwnBuildRuns makes sure that execute.sh runs the workspace's program, by seeing it miss that program.
func (w worker) checkOwnBuildRuns(ctx context.Context) error {
	e := w.engine
	made, err := w.plainBuild(ctx, e.baseline, e.main)
	if err != nil {
		return err
	}
	if err := w.copy.Restore(made.Build); err != nil {
		return err
	}
	e.checking.baseline = made.Programs
	removed, err := w.copy.RemoveProducts()
	if err != nil {
		return err
	}
	unrecorded := &build{Build: made.Build}
	x, err := w.executeAsIs(ctx, unrecorded, e.main, conditions{threads: w.threads, limit: 4*e.main.wall + 3*time.Second})
	if err != nil {
		return err
	}
	defer x.Discard()
	complaint, _ := script.Tail(x.Stderr)
	if len(x.Compiles) > 0 || slices.ContainsFunc(removed, func(name string) bool { return strings.Contains(complaint, name+": ") }) {
		return nil
	}
	err = w.verify(ctx, x)
	if _, missed := errors.AsType[*rejection](err); missed {
		return nil
	}
	return cmp.Or[error](err, fault.Newf("execute.sh of %q does not run the program that a trial builds, so every trial would measure the same, wrong program", e.main.Name).
		Next("Call create_execution_configuration with a script that runs the program by a path relative to the project's root, such as ./prog."))
}
