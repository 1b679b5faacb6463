package trial

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/builder"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// Options say how versions are judged.
type Options struct {
	// Config is timed. Small, if not empty, is a second, quick configuration for the checks.
	Config, Small string
	// AlsoRun are shell commands that are compared and checked, but not timed.
	AlsoRun []string
	// Threads is the node's core count when zero.
	Threads int
	// The tolerances are the defaults when nil.
	Relative, Absolute *float64
	// Impatient stops a slow run sooner, since a search has no use for it.
	Impatient bool
	// Review, if set, reads the OpenMP directives of a version that changes a file which has some.
	Review Reviewer `json:"-"`
}

// Engine judges versions against one baseline. Its methods are called one at a time.
type Engine struct {
	Options
	host     script.Host
	project  *project.Project
	baseline Version
	mode     project.Mode
	settings project.Settings

	// main is timed. The others are only compared and checked.
	main      *input
	others    []*input
	checking  checking
	comparing comparing
	slots     []*slot
	// home is the slot that holds a version's build.
	home   map[string]*slot
	memory *memory

	mu sync.Mutex
	// What the slots have noticed, for Notes.
	threads      int
	ignored      []string
	clockMissing bool
}

// Open builds and runs the baseline. The caller holds the project's lock until it is done with the engine.
func Open(ctx context.Context, host script.Host, p *project.Project, baseline Version, options Options) (*Engine, error) {
	e := &Engine{Options: options, host: host, project: p, baseline: baseline, home: map[string]*slot{}}
	var err error
	if e.mode, e.settings, err = p.PlainSettings(); err != nil {
		return nil, err
	}
	if err := e.readInputs(); err != nil {
		return nil, err
	}
	if e.memory, err = recall(e); err != nil {
		return nil, err
	}
	for i := range host.Runner.Width() {
		e.slots = append(e.slots, &slot{engine: e, dir: p.Scratch("copy" + strconv.Itoa(i))})
	}
	progress.Reportf(ctx, "building and running %s", baseline.Name)
	err = e.slots[0].use(ctx, runner.Exclusive, func(w worker) error {
		e.threads = w.threads
		if err := w.learnBaseline(ctx, e.main); err != nil {
			return err
		}
		if err := w.checkOwnBuildRuns(ctx); err != nil {
			return err
		}
		return w.learnOthers(ctx, func(in *input) bool { return in.command != "" })
	})
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return nil, fault.Newf("%s does not work, so nothing can be compared with it: %s", baseline.Name, rejected.reason).
			Next("Call get_execution_results with failed_only and include_output; fix the program or its scripts, and call again.")
	}
	return e, err
}

// source is a file's text in a version.
func (e *Engine) source(v Version, rel string) []byte {
	if content, ok := v.Files[rel]; ok {
		return content
	}
	content, _ := os.ReadFile(filepath.Join(e.project.Root, rel)) // An unreadable file has no text.
	return content
}

// SameProgram reports whether a version builds to the baseline's code.
func (e *Engine) SameProgram(ctx context.Context, v Version) (same bool, err error) {
	err = e.slotOf(v).use(ctx, runner.Shared, func(w worker) error {
		made, err := w.plainBuild(ctx, v, e.main)
		same = err == nil && e.isBaseline(made.Programs)
		return err
	})
	if _, unbuilt := errors.AsType[*rejection](err); unbuilt {
		return false, nil
	}
	return same, err
}

func (e *Engine) isBaseline(programs builder.Programs) bool {
	return programs.Digest != "" && programs.Digest == e.checking.baseline.Digest
}

// ThreadCount is how many threads the timed runs have.
func (e *Engine) ThreadCount() int { return e.threads }

// BaselineSeconds is the baseline's time when the engine was opened.
func (e *Engine) BaselineSeconds() float64 { return e.main.seconds }

func (e *Engine) slotOf(v Version) *slot {
	if l, ok := e.home[v.key()]; ok {
		return l
	}
	return e.slots[0]
}

// conclude turns a rejection into the trial's verdict, and remembers the trial.
func (e *Engine) conclude(v Version, t *Trial, err error) error {
	if rejected, ok := errors.AsType[*rejection](err); ok {
		t.reject(rejected)
	} else if err != nil {
		return err
	}
	return e.memory.keepTrial(v.key(), t)
}

// Known returns what has been found out about a version, or nil.
func (e *Engine) Known(v Version) *Trial { return e.memory.trial(v.key()) }
