package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/outcheck"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/outcheck/fastclock"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
)

// conditions are how one run is made.
type conditions struct {
	threads int
	// schedule reaches the loops of a build from [varySchedules].
	schedule string
	limit    time.Duration
	// timed runs keep OpenMP's defaults. The others may have more threads than cores, which must not spin.
	timed bool
	env   []string
}

func (c conditions) String() string {
	text := strconv.Itoa(c.threads) + " threads"
	if c.threads == 1 {
		text = "1 thread"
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

func (b bench) execute(ctx context.Context, made *build, in *input, c conditions) (*execution, error) {
	if err := b.space.Activate(made.image); err != nil {
		return nil, err
	}
	return b.executeAsIs(ctx, made, in, c)
}

func (b bench) executeAsIs(ctx context.Context, made *build, in *input, c conditions) (*execution, error) {
	env := c.env
	if !c.timed {
		env = slices.Concat(env, []string{"OMP_WAIT_POLICY=passive", "OMP_DYNAMIC=false", "OMP_SCHEDULE=" + cmp.Or(c.schedule, "static")})
	}
	out, err := b.run(ctx, in.Execute, made.driver, script.Job{Threads: c.threads, Timeout: c.limit, Env: env})
	if err != nil {
		return nil, err
	}
	x := &execution{Outcome: out, conditions: c, made: made, in: in, seconds: out.Wall.Seconds(), entry: out.Run()}
	if in.clock == nil || !out.OK() {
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

// takePrintedTime returns the last time that a stream's end holds, or zero, and
// blanks each one, since it is no result.
func takePrintedTime(path string, clock *regexp.Regexp) (seconds float64, err error) {
	const searched = 8 << 20
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	start := max(0, size-searched)
	text := make([]byte, size-start)
	if _, err := file.ReadAt(text, start); err != nil {
		return 0, err
	}
	var blanked []byte
	copied := 0
	for _, match := range clock.FindAllSubmatchIndex(text, -1) {
		if match[2] < 0 {
			continue
		}
		if number, err := strconv.ParseFloat(strings.TrimSpace(string(text[match[2]:match[3]])), 64); err == nil && !math.IsInf(number, 0) {
			seconds, blanked, copied = number, append(append(blanked, text[copied:match[2]]...), '_'), match[3]
		}
	}
	blanked = append(blanked, text[copied:]...)
	_, err = file.WriteAt(blanked, start)
	return seconds, errors.Join(err, file.Truncate(start+int64(len(blanked))))
}

// captured moves the run's files out of the workspace. They last until it is discarded.
func (b bench) captured(x *execution) (outcheck.Run, error) {
	written, err := b.space.Collect(x.Dir())
	streams := map[string]string{"stdout": x.Stdout, "stderr": x.Stderr}
	for name, path := range written {
		if _, taken := streams[name]; taken {
			name = "./" + name
		}
		streams[name] = path
	}
	return outcheck.Run{
		ExitCode: x.ExitCode, Streams: streams, Threads: x.threads, Start: x.Started, Wall: x.Wall, CPU: x.CPU, Dir: b.space.Root,
	}, err
}

func (b bench) rejectRun(x *execution, outcome Outcome, what string) *rejection {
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
	if x.in != b.engine.main {
		on = fmt.Sprintf(" on %q", x.in.Name)
	}
	r.reason = sentence(fmt.Sprintf("With %s%s, %s", x.conditions, on, what))
	return r
}

// ended rejects a run that did not end well.
func (b bench) ended(x *execution) error {
	switch {
	case x.Stopped != "" || x.ExitCode > 128:
		return b.rejectRun(x, Failed, "the run "+x.Problem())
	case !x.Succeeded():
		return b.rejectRun(x, Invalid, "the run "+x.Problem())
	}
	return nil
}

// verify checks a run's result: by validate.sh where there is one, else against the baseline's.
func (b bench) verify(ctx context.Context, x *execution) error {
	if err := b.ended(x); err != nil {
		return err
	}
	if x.in.Validate != "" {
		return b.validate(ctx, x)
	}
	run, err := b.captured(x)
	if err != nil {
		return err
	}
	verdict, err := x.in.reference.Compare(ctx, run)
	if err != nil {
		return err
	}
	if !verdict.Same {
		return b.rejectRun(x, Invalid, strings.ReplaceAll(verdict.Difference, b.space.Root+"/", ""))
	}
	e := b.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.ignored) == 0 {
		e.ignored = verdict.Ignored
	}
	return nil
}

func (b bench) validate(ctx context.Context, x *execution) error {
	for _, step := range []struct{ name, path string }{{project.CompileValidateScript, x.in.CompileValidate}, {project.ValidateScript, x.in.Validate}} {
		if step.path == "" {
			continue
		}
		out, err := b.run(ctx, step.path, x.made.driver, script.Job{Threads: x.threads, Env: []string{"OMP_WAIT_POLICY=passive", "OMP_SCHEDULE=" + cmp.Or(x.schedule, "static")}})
		if err != nil {
			return err
		}
		err = b.record(x.made.version, x.in, step.name, out.Run())
		if !out.Succeeded() {
			err = cmp.Or[error](err, b.rejectRun(x, Invalid, step.name+" "+out.Problem()))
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
func (b bench) try(ctx context.Context, made *build, in *input, c conditions, note bool, check func(context.Context, *execution) error) (float64, error) {
	x, err := b.execute(ctx, made, in, c)
	if err == nil && c.timed && x.Stopped == proc.StopTimeout && x.Contended { // The delay may not be its own.
		x.Discard()
		c.limit *= 2
		x, err = b.execute(ctx, made, in, c)
	}
	if err != nil {
		return 0, err
	}
	defer x.Discard()
	if c.timed {
		b.engine.count(x)
	}
	err = check(ctx, x)
	if rejected, ok := errors.AsType[*rejection](err); ok && (c.timed || !rejected.stopped) {
		x.entry.Rejection, note = rejected.reason, true
	}
	if note {
		err = cmp.Or(b.record(made.version, in, project.ExecuteScript, x.entry), err)
	}
	return x.seconds, err
}

func (e *Engine) count(x *execution) {
	e.memory.countRun(x.Contended)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.clockMissing = e.clockMissing || x.entry.TimeSource == "wall_clock_fallback"
}

// study learns what the baseline does on an input: its time, and which of its output is a result.
func (b bench) study(ctx context.Context, in *input) error {
	e := b.engine
	made, err := b.plainBuild(ctx, e.baseline, in)
	if err != nil {
		return err
	}
	var runs []outcheck.Run
	for _, c := range []conditions{{threads: b.threads, timed: true}, {threads: b.threads + 1}} {
		x, err := b.execute(ctx, made, in, c)
		if err != nil {
			return err
		}
		if c.timed {
			in.wall, in.seconds, err = x.Wall, x.seconds, b.record(e.baseline, in, project.ExecuteScript, x.entry)
		}
		if err = cmp.Or(err, b.ended(x)); err != nil {
			return err
		}
		if in.Validate != "" {
			defer x.Discard()
			return b.validate(ctx, x)
		}
		run, err := b.captured(x)
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	if run, ok, err := b.fastClockRun(ctx, made, in); err != nil {
		return err
	} else if ok {
		runs = append(runs, run)
	}
	in.reference, err = outcheck.NewReference(ctx, runs, e.tolerance)
	return err
}

// fastClockRun proves which numbers are timings. Without it they are guessed from their labels.
func (b bench) fastClockRun(ctx context.Context, made *build, in *input) (run outcheck.Run, ok bool, err error) {
	dir := b.engine.project.Scratch("clock-" + project.Hash([]byte(in.Name))[:8])
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return run, false, err
	}
	env, err := fastclock.Build(ctx, made.driver.CC[len(made.driver.CC)-1], dir)
	if err != nil {
		return run, false, ctx.Err()
	}
	x, err := b.execute(ctx, made, in, conditions{threads: b.threads, limit: 4*in.wall + 3*time.Second, env: env})
	if err != nil || !x.OK() {
		return run, false, err
	}
	run, err = b.captured(x)
	run.FastClock = true
	return run, true, err
}

// checkOwnBuildRuns makes sure that execute.sh runs the workspace's program, by seeing it miss that program.
func (b bench) checkOwnBuildRuns(ctx context.Context) error {
	e := b.engine
	made, err := b.plainBuild(ctx, e.baseline, e.main)
	if err != nil {
		return err
	}
	if err := b.space.Activate(made.image); err != nil {
		return err
	}
	removed, err := b.space.RemoveProducts()
	if err != nil {
		return err
	}
	unrecorded := &build{version: Version{}, driver: made.driver}
	x, err := b.executeAsIs(ctx, unrecorded, e.main, conditions{threads: b.threads, limit: 4*e.main.wall + 3*time.Second})
	if err != nil {
		return err
	}
	defer x.Discard()
	complaint, _ := script.Tail(x.Stderr)
	if len(x.Compiles) > 0 || slices.ContainsFunc(removed, func(name string) bool { return strings.Contains(complaint, name+": ") }) {
		return nil
	}
	err = b.verify(ctx, x)
	if _, missed := errors.AsType[*rejection](err); missed {
		return nil
	}
	return cmp.Or[error](err, fault.Newf("execute.sh of %q does not run the program that a trial builds, so every trial would measure the same, wrong program", e.main.Name).
		Next("Call create_execution_configuration with a script that runs the program by a path relative to the project's root, such as ./prog."))
}
