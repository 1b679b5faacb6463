package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/outcheck"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/runner"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
	"github.com/cppmcp/cpp-mcp/pkg/progress"
)

// Options say how versions are judged.
type Options struct {
	// Config is timed. Small, if not empty, is a second, quick configuration for the checks.
	Config, Small string
	// Threads is the node's core count when zero.
	Threads int
	// The tolerances are the defaults when nil.
	Relative, Absolute *float64
	// Impatient stops a slow run sooner, since a search has no use for it.
	Impatient bool
}

// Engine judges versions against one baseline. Its methods are called one at a time.
type Engine struct {
	Options
	host     script.Host
	project  *project.Project
	baseline Version
	mode     project.Mode
	settings project.Settings

	main, small *input
	tolerance   outcheck.Tolerance
	// threaded says that the baseline may have threads, and so races, of its own.
	threaded bool
	lanes    []*lane
	// home is the lane that holds a version's build.
	home   map[string]*lane
	memory *memory
	// probes are the link arguments of a race build.
	probes []string

	mu sync.Mutex
	// What the lanes have noticed, for Notes.
	threads      int
	ignored      []string
	clockMissing bool
}

// input is a configuration, and what the baseline does on it.
type input struct {
	project.Config
	clock *regexp.Regexp
	// reference is nil where validate.sh decides.
	reference *outcheck.Reference
	wall      time.Duration
	seconds   float64
	// The small input is studied when it is first needed, and may turn out not to work.
	studied, works bool
}

// Open builds and runs the baseline. The caller holds the project's lock until it is done with the engine.
func Open(ctx context.Context, host script.Host, p *project.Project, baseline Version, options Options) (*Engine, error) {
	e := &Engine{Options: options, host: host, project: p, baseline: baseline, home: map[string]*lane{}}
	var err error
	if e.mode, e.settings, err = p.PlainSettings(); err != nil {
		return nil, err
	}
	if e.main, err = e.newInput(options.Config); err != nil {
		return nil, err
	}
	if options.Small != "" && options.Small != options.Config {
		e.small, _ = e.newInput(options.Small) // It may have been deleted; the checks say which inputs they used.
	}
	if err := e.readSources(); err != nil {
		return nil, err
	}
	if e.memory, err = recall(e); err != nil {
		return nil, err
	}
	for i := range host.Runner.Width() {
		e.lanes = append(e.lanes, &lane{engine: e, dir: p.Scratch("lane" + strconv.Itoa(i))})
	}
	progress.Reportf(ctx, "building and running %s", baseline.Name)
	err = e.lanes[0].use(ctx, runner.Exclusive, func(b bench) error {
		e.threads = b.threads
		if err := b.study(ctx, e.main); err != nil {
			return err
		}
		return b.checkOwnBuildRuns(ctx)
	})
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return nil, fault.Newf("%s does not work, so nothing can be compared with it: %s", baseline.Name, rejected.reason).
			Next("Call get_execution_results with failed_only and include_output; mend the program or its scripts, and call again.")
	}
	return e, err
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

// source is a file's text in a version.
func (e *Engine) source(v Version, rel string) []byte {
	if content, ok := v.Files[rel]; ok {
		return content
	}
	content, _ := os.ReadFile(filepath.Join(e.project.Root, rel)) // An unreadable file has no text.
	return content
}

func (e *Engine) readSources() error {
	var usesFloat32 bool
	err := e.project.WalkInputs(func(rel string, _ fs.DirEntry) error {
		if project.IsSource(rel) {
			text := e.source(e.baseline, rel)
			usesFloat32 = usesFloat32 || outcheck.UsesFloat32(text)
			e.threaded = e.threaded || slices.ContainsFunc([]string{"pragma omp", "thread", "<future>", "<execution>"},
				func(sign string) bool { return bytes.Contains(text, []byte(sign)) })
		}
		return nil
	})
	e.tolerance = outcheck.DefaultTolerance(usesFloat32)
	if e.Relative != nil {
		e.tolerance.Relative, e.tolerance.Float32 = *e.Relative, 0
	}
	if e.Absolute != nil {
		e.tolerance.Absolute = *e.Absolute
	}
	return err
}

// ThreadCount is how many threads the timed runs have.
func (e *Engine) ThreadCount() int { return e.threads }

// BaselineSeconds is the baseline's time when the engine was opened.
func (e *Engine) BaselineSeconds() float64 { return e.main.seconds }

func (e *Engine) laneOf(v Version) *lane {
	if l, ok := e.home[v.key()]; ok {
		return l
	}
	return e.lanes[0]
}

// Measure builds each version, checks its result and times it against the
// baseline, unless that is known already. The versions are spread over the nodes.
// After an error the trials that did not finish are nil.
func (e *Engine) Measure(ctx context.Context, versions ...Version) ([]*Trial, error) {
	queues := map[*lane][]Version{}
	queued := map[string]bool{}
	for _, v := range versions {
		if key := v.key(); e.memory.trial(key) == nil && !queued[key] {
			l := e.lanes[len(queued)%len(e.lanes)]
			queues[l], e.home[key], queued[key] = append(queues[l], v), l, true
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for l, queue := range queues {
		group.Go(func() error {
			for _, v := range queue {
				if err := e.measure(groupCtx, l, v, len(queues) > 1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	trials := make([]*Trial, len(versions))
	for i, v := range versions {
		trials[i] = e.memory.trial(v.key())
	}
	return trials, err
}

func (e *Engine) measure(ctx context.Context, l *lane, v Version, buildAside bool) (err error) {
	t := &Trial{}
	if buildAside {
		err = l.use(ctx, runner.Shared, func(b bench) error {
			_, err := b.plainBuild(ctx, e.baseline, e.main)
			if err == nil {
				_, err = b.plainBuild(ctx, v, e.main)
			}
			return err
		})
	}
	if err == nil {
		err = l.use(ctx, runner.Exclusive, func(b bench) (err error) {
			progress.Reportf(ctx, "measuring %s%s (%d measured so far)", v.Name, b.where(), e.memory.count())
			t.Times, t.Baseline, err = b.alternate(ctx, v, e.baseline, nil, nil, enoughToRank(e.memory.bestRatio()))
			t.Built = err == nil
			return err
		})
	}
	return e.conclude(v, t, err)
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

// Faster reports whether a beats b beyond the noise. Both have been measured, or b is the baseline.
func (e *Engine) Faster(ctx context.Context, a, b Version) (bool, error) {
	key := a.key() + b.key()
	if faster, known := e.memory.duel(key); known {
		return faster, nil
	}
	first, second := e.memory.trial(a.key()), e.memory.trial(b.key())
	var times, others []float64
	switch {
	case first == nil || first.Rejected():
		return false, nil
	case second == nil:
		times, others = first.Times, first.Baseline
	case second.Rejected() || farAhead(first, second):
		return true, nil
	}
	var err error
	if judge(times, others, searchPairs) == undecided {
		err = e.laneOf(a).use(ctx, runner.Exclusive, func(on bench) (err error) {
			progress.Reportf(ctx, "timing %s against %s%s", a.Name, b.Name, on.where())
			times, others, err = on.alternate(ctx, a, b, times, others, decided(searchPairs))
			return err
		})
	}
	if _, rejected := errors.AsType[*rejection](err); rejected {
		return false, e.blame(a, b, err)
	} else if err != nil {
		return false, err
	}
	faster := judge(times, others, searchPairs) == quicker
	return faster, e.memory.keepDuel(key, faster)
}

// blame records a rejection met while timing a against b, for whichever it was about.
func (e *Engine) blame(a, b Version, err error) error {
	if _, ok := errors.AsType[*rivalError](err); ok {
		a = b
	}
	return e.conclude(a, e.memory.trial(a.key()), err)
}

// Known returns what has been found out about a version, or nil.
func (e *Engine) Known(v Version) *Trial { return e.memory.trial(v.key()) }

// Notes returns what the comparisons ignored, and doubts that hold for every verdict.
func (e *Engine) Notes() (ignored, warnings []string) {
	const shortRun, maxIgnored = 0.05, 8
	if reference := e.main.reference; reference != nil {
		ignored = slices.Concat(reference.Ignored, e.ignored)
		if reference.NothingToCompare {
			warnings = append(warnings, "The program's output holds nothing to compare, so a wrong result could go unseen. Make it print its results or a checksum, or add a validate.sh.")
		}
		if reference.Unrepeatable != "" {
			warnings = append(warnings, reference.Unrepeatable)
		}
	}
	if len(ignored) > maxIgnored {
		ignored = append(ignored[:maxIgnored], fmt.Sprintf("and %d more", len(ignored)-maxIgnored))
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
