package trial

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/build/toolchain"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/cover"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/race"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/trial/sanitize"
)

const (
	// ThreadSanitizer watches about this many accesses a second. A run may spend the baseline's time on its first construct.
	accessesPerSecond = 60e6
	// A run that must still reach a parallel region may take this many times the baseline's time, and any other the second.
	reachingSlowdown, usualSlowdown = 25, 3
)

// threadedDirectives are those that the race check can see begin.
var threadedDirectives = []string{"parallel", "for", "sections", "task", "taskloop"}

// raceCheck is one version under ThreadSanitizer.
type raceCheck struct {
	*sanitizer
	// varied has its schedules left to OMP_SCHEDULE.
	varied  Version
	reached []sanitize.Place
	sampled bool
}

// construct is one of the [threadedDirectives].
type construct struct {
	Line
	changed bool
}

func (w worker) checkRaces(ctx context.Context, s *subject) (evidence, error) {
	e := w.engine
	if !s.mayHaveThreads() {
		return s.withoutThreads(), nil
	}
	notChecked := func(why string) evidence {
		return unchecked(NoDataRace, "Data races", why, s.plain.Programs.StartThreads())
	}
	clang, err := toolchain.FindClang()
	if err != nil {
		return notChecked("There is no race checker: " + err.Error()), nil //nolint:nilerr // It is the evidence.
	}
	z, err := w.newSanitizer(ctx, s, clang, race.Tool(clang.Archer, 0, false), withClang, withGCC)
	if err != nil {
		return evidence{}, err
	}
	c := &raceCheck{sanitizer: z, varied: e.varySchedules(s.Version)}
	for _, in := range e.inputs() {
		// Single iterations show a race at once, unless its distance is a multiple of the thread count.
		if err := c.pass(ctx, in, conditions{threads: 8, schedule: "static,1", limit: e.limit(in, usualSlowdown)}); err != nil {
			return evidence{}, err
		}
		// Whole chunks show any distance, and run fast enough to get to the end.
		whole := conditions{threads: 3, limit: e.limit(in, usualSlowdown)}
		if in == e.main && (len(c.unreached()) > 0 || !e.Impatient) {
			whole.limit = e.limit(in, reachingSlowdown)
		}
		if err := c.pass(ctx, in, whole); err != nil {
			return evidence{}, err
		}
	}
	if !c.watched() {
		return notChecked(c.lost[0]), nil
	}
	return c.evidence(), nil
}

func (s *subject) withoutThreads() evidence {
	var idle []Line
	for rel, change := range s.changes {
		for _, directive := range change.Directives() {
			if directive.Changed && slices.Contains(threadedDirectives, directive.Name) {
				idle = append(idle, s.place(rel, directive.Line))
			}
		}
	}
	if len(idle) == 0 {
		return evidence{Check: Check{NoDataRace, NotNeeded, "The program starts no thread."}}
	}
	text := "The parallel code at " + listLines(idle) + " never ran on several threads, since the built program has no parallel region."
	return evidence{Check: Check{NoDataRace, NotRun, text}, doubt: text, advice: "Put it inside `#pragma omp parallel`, in code that the build uses, and call again."}
}

func (c *raceCheck) pass(ctx context.Context, in *input, run conditions) error {
	e := c.engine
	var baseline *Version
	if e.checking.baseline.StartThreads() || e.checking.baseline.UseOtherLibraries() {
		baseline = new(e.varySchedules(e.baseline))
	}
	credit := accessesPerSecond * max(in.wall, time.Second).Seconds() / float64(run.threads)
	// A race that the baseline has too must not hide a later one.
	c.tool = race.Tool(c.clang.Archer, int64(credit), baseline != nil)
	x, logs, err := c.runSubject(ctx, c.varied, in, run)
	if x == nil || err != nil {
		return err
	}
	defer x.Discard()
	found := race.Parse(logs)
	if found.OpenMP && !found.Archer && logs.Started() { // OpenMP's own synchronization then looks like races.
		c.lost = append(c.lost, "Archer did not load: run discopop-mcp doctor.")
		return nil
	}
	if err := c.judge(ctx, NoDataRace, x, c.findings(c.varied, logs), baseline, c.findings); err != nil {
		return err
	}
	if c.count(x, logs) {
		c.reached, c.sampled = append(c.reached, found.Reached...), c.sampled || found.Sampled
	}
	return nil
}

func (c *raceCheck) findings(v Version, logs sanitize.Logs) (found []finding) {
	for _, report := range race.Parse(logs).Races {
		f := finding{kind: report.Subject(func(at sanitize.Place) (string, bool) {
			line, own := c.lineAt(v, at)
			return line.text, own
		})}
		side := func(access race.Access) string {
			lines := c.ownLines(v, access.Stack)
			f.at, f.stack = append(f.at, lines[:min(len(lines), 1)]...), append(f.stack, lines...)
			if access.Writes {
				return "a write" + v.where(lines)
			}
			return "a read" + v.where(lines)
		}
		f.text = fmt.Sprintf("Data race on %s between %s and %s in another thread.", f.kind, side(report.Later), side(report.Earlier))
		found = append(found, f)
	}
	return found
}

// constructs lists those of the changed files and of the compiled ones.
func (c *raceCheck) constructs() (found []construct) {
	if !race.CanSample {
		return nil
	}
	s, visible := c.subject, threadedDirectives
	if !c.configs[0].Lenient {
		visible = visible[:1] // gcc divides a loop without calling its library.
	}
	files := maps.Clone(s.changes)
	for _, call := range s.plain.Log {
		for _, path := range call.Sources {
			if rel, own := project.Within(s.root, path); own && files[rel] == nil {
				if text := c.engine.source(s.Version, rel); bytes.Contains(text, []byte("omp")) {
					files[rel] = cover.Compare(text, text)
				}
			}
		}
	}
	for rel, change := range files {
		for _, directive := range change.Directives() {
			if slices.Contains(visible, directive.Name) {
				found = append(found, construct{Line{rel, directive.Line}, directive.Changed})
			}
		}
	}
	return found
}

func (c *raceCheck) hasReached(k construct) bool {
	// The compiler names a file as the build did, which may be from any directory.
	return slices.ContainsFunc(c.reached, func(at sanitize.Place) bool {
		return at.Line == k.Line.Line && filepath.Base(at.File) == filepath.Base(k.File)
	})
}

func (c *raceCheck) unreached() []construct { return slices.DeleteFunc(c.constructs(), c.hasReached) }

func (c *raceCheck) evidence() evidence {
	found := c.sanitizer.evidence(NoDataRace, "race")
	sawAll := slices.Contains(c.finished, strconv.Quote(c.engine.main.Name))
	var missed []Line
	var changed, changedAndReached bool
	for _, k := range c.constructs() {
		reached := c.hasReached(k)
		changed, changedAndReached = changed || k.changed, changedAndReached || k.changed && reached
		// After a whole run, one that was not reached is one that this input does not use.
		if !reached && (k.changed || !sawAll) {
			missed = append(missed, c.subject.place(k.File, k.Line.Line))
		}
	}
	if c.sampled {
		found.Status, found.Detail = Partial, found.Detail+" It watched the start of each parallel construct wholly, and a sample of the rest."
	}
	if len(missed) == 0 {
		return found
	}
	found.Status = Partial
	text := "The race check did not reach the parallel code at " + listLines(missed) + "."
	if sawAll {
		text = "The parallel code at " + listLines(missed) + " never ran on several threads, so it was not checked for races."
	}
	if changed && !changedAndReached {
		found.Status, found.doubt, found.advice = NotRun, text, "Call again with an also_run command that runs that code soon after its start."
	} else {
		found.warnings = append(found.warnings, text)
	}
	return found
}
