package trial

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/driver"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/project"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/race"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/script"
	"github.com/cppmcp/cpp-mcp/discopop-mcp/internal/toolchain"
	"github.com/cppmcp/cpp-mcp/pkg/proc"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

// The small input was profiled at a hundred times its cost, so it ends well within this.
const smallInputLimit = 30 * time.Second

// raceCheck is one version under ThreadSanitizer.
type raceCheck struct {
	bench
	checker toolchain.RaceChecker
	version Version
	// What the runs have shown so far.
	reached            []race.Place
	watched, cut, lost []string
	inherited          []string
}

type racePass struct {
	in *input
	conditions
}

// racePasses are the runs to make. Whole chunks show a race at any distance, once a
// chunk ends; single iterations show one at once, unless its distance is a multiple of the thread count.
func (e *Engine) racePasses() []racePass {
	both := func(in *input, limit time.Duration) []racePass {
		return []racePass{{in, conditions{threads: 8, schedule: "static,1", limit: limit}}, {in, conditions{threads: 3, limit: limit}}}
	}
	bounded := func(times, least, most time.Duration) time.Duration { return min(max(times*e.main.wall, least), most) }
	if e.small == nil {
		return both(e.main, bounded(10, 5*time.Second, time.Minute))
	}
	return append(both(e.small, smallInputLimit), racePass{e.main, conditions{threads: 7, schedule: "static,1", limit: bounded(4, 1500*time.Millisecond, 20*time.Second)}})
}

func racesNotChecked(why string) evidence {
	return evidence{Check{NoDataRace, NotRun, sentence(why)}, []string{"Data races were not checked. " + sentence(why)}}
}

func (b bench) checkRaces(ctx context.Context, v Version) (evidence, error) {
	checker, err := toolchain.FindRaceChecker()
	if err != nil {
		return racesNotChecked("There is no race checker: " + err.Error()), nil //nolint:nilerr // A check that cannot run is a warning.
	}
	c := &raceCheck{bench: b, checker: checker, version: b.engine.varySchedules(v)}
	if err := c.buildProbes(ctx); err != nil {
		return evidence{}, err
	}
	for _, pass := range b.engine.racePasses() {
		if err := c.pass(ctx, pass); err != nil {
			return evidence{}, err
		}
	}
	return c.evidence(), nil
}

func (c *raceCheck) buildProbes(ctx context.Context) error {
	e := c.engine
	if e.probes != nil || runtime.GOOS != "linux" { // Other linkers have no --wrap.
		return nil
	}
	source, object := e.project.Scratch("probes.c"), e.project.Scratch("probes.o")
	if err := os.WriteFile(source, race.ProbeSource, 0o644); err != nil {
		return err
	}
	out, err := e.host.Run(ctx, c.node, e.project, script.Job{
		Args: []string{c.checker.Clang, "-g", "-O1", "-fPIC", "-fsanitize=thread", "-c", source, "-o", object}, Root: c.space.Root,
	})
	if err != nil {
		return err
	}
	defer out.Discard()
	// If clang cannot compile this, the race build fails too, and says why.
	if out.OK() {
		e.probes = []string{object, race.ProbeFlags()}
	}
	return nil
}

// watch runs a version once under ThreadSanitizer. The caller discards the run.
func (c *raceCheck) watch(ctx context.Context, v Version, pass racePass) (*execution, race.Findings, error) {
	e := c.engine
	made, err := c.build(ctx, v, pass.in, driver.Config{Flavor: driver.Race, CC: []string{c.checker.Clang}, CXX: []string{c.checker.ClangXX}, Link: e.probes})
	if err != nil {
		return nil, race.Findings{}, err
	}
	logs, err := os.MkdirTemp(e.project.Scratch(), "race")
	if err != nil {
		return nil, race.Findings{}, err
	}
	// A race that the baseline has too must not hide a later one.
	pass.env = race.Env(logs, c.checker.Archer, c.checker.Symbolizer, e.threaded)
	x, err := c.execute(ctx, made, pass.in, pass.conditions)
	if err != nil {
		return nil, race.Findings{}, err
	}
	found, err := race.Read(logs)
	return x, found, errors.Join(err, os.RemoveAll(logs))
}

func (c *raceCheck) pass(ctx context.Context, pass racePass) error {
	x, found, err := c.watch(ctx, c.version, pass)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		c.lost = append(c.lost, "Under ThreadSanitizer: "+rejected.reason)
		return nil
	} else if err != nil {
		return err
	}
	defer x.Discard()
	// Without Archer, OpenMP's own synchronization looks like races; without OpenMP there is no Archer.
	usedOpenMP := found.ArcherLoaded || len(found.Reached) > 0 || len(c.pragmas()) > 0
	if found.ArcherLoaded || !usedOpenMP {
		if err := c.judge(ctx, x, found.Races, pass); err != nil {
			return err
		}
	}
	name := fmt.Sprintf("%q with %s", pass.in.Name, pass.conditions)
	switch {
	case !x.OK() && x.Stopped != proc.StopTimeout:
		c.lost = append(c.lost, sentence(fmt.Sprintf("Under ThreadSanitizer the run of %q %s", pass.in.Name, x.Problem())))
	case !found.ArcherLoaded && len(found.Reached) > 0:
		c.lost = append(c.lost, "Archer did not load: run discopop-mcp doctor.")
	case usedOpenMP && !found.ArcherLoaded:
		c.lost = append(c.lost, fmt.Sprintf("The run of %q reached no parallel code under ThreadSanitizer.", pass.in.Name))
	case x.OK():
		c.watched, c.reached = append(c.watched, name), append(c.reached, found.Reached...)
	default:
		c.cut, c.reached = append(c.cut, fmt.Sprintf("the first %s of %s", pass.limit.Round(100*time.Millisecond), name)), append(c.reached, found.Reached...)
	}
	return nil
}

// judge rejects the version for a race that the baseline does not have.
func (c *raceCheck) judge(ctx context.Context, x *execution, races []race.Report, pass racePass) error {
	if len(races) == 0 {
		return nil
	}
	e := c.engine
	var known []string
	if e.threaded {
		baseline := e.varySchedules(e.baseline)
		run, found, err := c.watch(ctx, baseline, pass)
		if _, unbuilt := errors.AsType[*rejection](err); err != nil && !unbuilt {
			return err
		} else if err == nil {
			run.Discard()
		}
		for _, report := range found.Races {
			known = append(known, c.signature(baseline, report))
		}
	}
	for _, report := range races {
		description, suspects := c.describe(report)
		if slices.Contains(known, c.signature(c.version, report)) {
			if warning := "The baseline has this too. " + description; !slices.Contains(c.inherited, warning) && len(c.inherited) < 3 {
				c.inherited = append(c.inherited, warning)
			}
			continue
		}
		x.entry.Rejection = description
		if err := c.record(c.version, pass.in, project.ExecuteScript, x.entry); err != nil {
			return err
		}
		return &rejection{outcome: Invalid, check: NoDataRace, reason: description, suspects: suspects}
	}
	return nil
}

// text returns a line of a version, if the place is in the project.
func (c *raceCheck) text(v Version, at race.Place) (rel, line string, own bool) {
	rel, own = project.Within(c.space.Root, at.File)
	if !own {
		return "", "", false
	}
	lines := bytes.Split(c.engine.source(v, rel), []byte("\n"))
	if at.Line < 1 || at.Line > len(lines) {
		return "", "", false
	}
	return rel, string(lines[at.Line-1]), true
}

// signature is the text of the two racing lines, which an edit elsewhere does not change.
func (c *raceCheck) signature(v Version, report race.Report) string {
	var sides []string
	for _, access := range []race.Access{report.Later, report.Earlier} {
		for _, frame := range access.Stack {
			if rel, line, own := c.text(v, frame.Place); own {
				sides = append(sides, rel+":"+strings.TrimSpace(line))
				break
			}
		}
	}
	slices.Sort(sides)
	return strings.Join(sides, "\n")
}

func (c *raceCheck) known(rel string, line int) Line {
	if c.version.Origin != nil {
		line = c.version.Origin(rel, line)
	}
	return Line{rel, line}
}

func (c *raceCheck) describe(report race.Report) (description string, suspects []Line) {
	side := func(access race.Access) string {
		verb, place := "read", ""
		if access.Writes {
			verb = "write"
		}
		for _, frame := range access.Stack {
			if rel, text, own := c.text(c.version, frame.Place); own {
				line := c.known(rel, frame.Line)
				if suspects = append(suspects, line); place == "" {
					if place = fmt.Sprintf(" at %s:%d", line.File, line.Line); race.IsDirective(text) {
						place = " in the parallel code" + place
					}
				}
			}
		}
		return "a " + verb + place
	}
	subject := report.Subject(func(at race.Place) (string, bool) {
		_, line, own := c.text(c.version, at)
		return line, own
	})
	description = fmt.Sprintf("Data race on %s between %s and %s in another thread.", subject, side(report.Later), side(report.Earlier))
	return sanitize.Line(description), suspects
}

// pragmas are the parallel loops in the version's own files, by the lines that they have there.
func (c *raceCheck) pragmas() (places []Line) {
	for rel, content := range c.version.Files {
		for _, match := range loopDirective.FindAllIndex(content, -1) {
			places = append(places, Line{rel, 1 + bytes.Count(content[:match[0]], []byte("\n"))})
		}
	}
	return places
}

func (c *raceCheck) evidence() evidence {
	pragmas := c.pragmas()
	var unreached []string
	for _, pragma := range pragmas {
		// Clang names a file as the build did, which may be from any directory.
		if c.engine.probes != nil && !slices.ContainsFunc(c.reached, func(at race.Place) bool {
			return at.Line == pragma.Line && filepath.Base(at.File) == filepath.Base(pragma.File)
		}) {
			line := c.known(pragma.File, pragma.Line)
			unreached = append(unreached, fmt.Sprintf("%s:%d", line.File, line.Line))
		}
	}
	slices.Sort(unreached)
	switch {
	case len(c.watched)+len(c.cut) == 0:
		return racesNotChecked(c.lost[0])
	case len(pragmas) > 0 && len(unreached) == len(pragmas) && len(c.reached) == 0:
		return racesNotChecked("No run under ThreadSanitizer reached a parallel loop. Profile a small input that runs it")
	}
	found := evidence{Check{NoDataRace, Passed, "ThreadSanitizer found no race in " + strings.Join(slices.Concat(c.watched, c.cut), "; ") + "."}, c.inherited}
	if len(c.inherited) > 0 {
		found.Detail = strings.Replace(found.Detail, "no race", "no new race", 1)
	}
	if len(c.cut)+len(c.lost)+len(unreached) > 0 {
		found.Status = Partial
	}
	if len(c.lost) > 0 {
		found.Detail += " " + c.lost[0]
	}
	if len(unreached) > 0 {
		found.warnings = append(found.warnings, "The race check did not reach the parallel loops at "+strings.Join(unreached[:min(len(unreached), 5)], ", ")+".")
	}
	return found
}
