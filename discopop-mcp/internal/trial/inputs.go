package trial

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/compiler"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/inplace"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/output"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// alsoRunScript is the name under which a run of one of [Options.AlsoRun] is recorded.
const alsoRunScript = "also_run"

// input is a configuration or a command, and what the baseline does on it.
type input struct {
	project.Config
	// command, if set, takes the place of execute.sh.
	command string
	clock   *regexp.Regexp
	// reference is nil where validate.sh decides.
	reference *output.Reference
	wall      time.Duration
	seconds   float64

	firstRun sync.Once
	exitCode int
	// learned and works are about an input other than the main one, which the baseline may fail on.
	learned, works bool
	warning        string
}

func (e *Engine) readInputs() (err error) {
	if e.main, err = e.newInput(e.Config); err != nil {
		return err
	}
	for _, command := range e.AlsoRun {
		name, _ := sanitize.Truncate(sanitize.Line(command), 80)
		e.others = append(e.others, &input{
			Config: project.Config{Name: name, Compile: e.main.Compile}, command: project.CleanScript(command), clock: e.main.clock,
		})
	}
	// It may have been deleted; the checks say which inputs they used.
	if small, err := e.newInput(e.Small); err == nil && e.Small != e.Config {
		e.others = append(e.others, small)
	}
	return nil
}

func (e *Engine) newInput(name string) (*input, error) {
	config, err := e.project.Config(name)
	if err != nil {
		return nil, err
	}
	clock, err := e.project.TimePattern(name)
	if err != nil {
		return nil, err
	}
	return &input{Config: config, clock: clock}, nil
}

// inputs are those on which the baseline works, the quick ones first.
func (e *Engine) inputs() []*input {
	return append(slices.DeleteFunc(slices.Clone(e.others), func(in *input) bool { return !in.works }), e.main)
}

// limit is the time for a run that is expected to be at most that many times slower than the baseline's.
func (e *Engine) limit(in *input, times time.Duration) time.Duration {
	if in == e.main {
		return max(times*in.wall+time.Second, 5*time.Second)
	}
	return times*in.wall + 15*time.Second // A short run says little of how slow it can get.
}

// learnExitCode decides from the baseline's first run on an input whether it exits non-zero by design.
// Another input may well be one that the program refuses, but the timed one must make it do its work.
func (e *Engine) learnExitCode(x *execution) {
	const notExecutable, notFound, someWork = 126, 127, 50 * time.Millisecond
	worked := x.CPU >= someWork || x.entry.StdoutLength > 0 && x.entry.StderrLength == 0
	if x.ExitCode == 0 || x.Stopped != "" || x.Crashed() || x.ExitCode == notExecutable || x.ExitCode == notFound || x.in == e.main && !worked {
		return
	}
	x.in.exitCode = x.ExitCode
	x.in.warning = sentence(fmt.Sprintf("On %q the baseline %s", x.in.Name, x.Problem())) + " That was taken as intended, and required of every version."
}

// learnOthers runs the baseline on the chosen inputs that it has not met yet.
func (w worker) learnOthers(ctx context.Context, chosen func(*input) bool) error {
	for _, in := range w.engine.others {
		if in.learned || !chosen(in) {
			continue
		}
		err := w.learnBaseline(ctx, in)
		rejected, broken := errors.AsType[*rejection](err)
		switch {
		case !broken && err != nil:
			return err
		case broken && in.command != "" && rejected.outcome != Failed:
			return fault.Newf("a command of also_run does not work on %s: %s", w.engine.baseline.Name, rejected.reason).Next("Fix the command, which runs in the project's root, and call again.")
		case broken && in.command != "":
			in.warning = "An input was left out, since the baseline fails on it. " + rejected.reason
		}
		in.learned, in.works = true, !broken
	}
	return nil
}

// inputWarnings says what was odd about the baseline on each input.
func (e *Engine) inputWarnings() (warnings []string) {
	for _, in := range append([]*input{e.main}, e.others...) {
		if in.warning != "" {
			warnings = append(warnings, in.warning)
		}
	}
	return warnings
}

// removeBuildOutput takes away what a command such as `make test` compiled, which differs between versions and is no result.
func (w worker) removeBuildOutput(compiles compiler.Log) error {
	if len(compiles) == 0 {
		return nil
	}
	return project.Walk(w.copy.Root, func(path string, _ fs.DirEntry) error {
		if inplace.IsFreshProduct(path) || project.IsCMakeState(path) || filepath.Ext(path) == ".d" {
			return os.Remove(path)
		}
		return nil
	})
}
